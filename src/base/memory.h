#pragma once

#include <cstdint>
#include <optional>

namespace watchkv {

// The machine's memory, or less if this process's control group, or one above it, says so.
std::uint64_t MemoryLimitBytes();

// Lowers what that gives. Call it before any thread starts.
void CapMemory(std::uint64_t bytes);

struct MemoryUse {
  std::uint64_t mapped_bytes;
  std::uint64_t resident_bytes;
};

// This process's. With no descriptor to spare, it cannot be known.
std::optional<MemoryUse> MeasureMemoryUse();

// The allocator keeps what is freed for some seconds. This gives it to the kernel now, if the
// process has half of its memory resident.
void ReturnFreedMemoryIfShort();

}  // namespace watchkv
