#include "base/memory.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

// jemalloc's. Null in the programs that do without it: tests, and those with a sanitizer.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] int mallctl(const char*, void*, std::size_t*, void*, std::size_t);

namespace watchkv {
namespace {

std::uint64_t stated_cap = UINT64_MAX;

}  // namespace

void CapMemory(std::uint64_t bytes) { stated_cap = bytes; }

std::uint64_t MemoryLimitBytes() {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto obey = [&bytes](const std::filesystem::path& file) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::/");
    if (!unified && line.find(":memory:/") == std::string::npos) continue;
    std::filesystem::path group = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* file = unified ? "memory.max" : "memory.limit_in_bytes";
    obey(group / file);
    for (const auto& part : std::filesystem::path(line.substr(line.find('/') + 1))) {
      obey((group /= part) / file);
    }
  }
  return std::min(bytes, stated_cap);
}

std::optional<MemoryUse> MeasureMemoryUse() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) return std::nullopt;
  const std::uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  return MemoryUse{mapped_pages * page_bytes, resident_pages * page_bytes};
}

void ReturnFreedMemoryIfShort() {
  static const std::uint64_t most_bytes = MemoryLimitBytes() / 2;
  const std::optional<MemoryUse> use = MeasureMemoryUse();
  if (mallctl == nullptr || (use && use->resident_bytes < most_bytes)) return;
  // 4096 stands for all arenas.
  mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

}  // namespace watchkv
