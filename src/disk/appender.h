#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "disk/file.h"

namespace watchkv::disk {

// Adds to a file's contents as quickly as the disk can make them durable. It writes whole blocks,
// past the page cache, and over space that the file already has where it can, since a sync that
// changes no metadata is quicker. On a full disk, it waits as disk/room.h says.
class Appender {
 public:
  // The contents end at `offset`; whatever follows may be overwritten. When a small write has to
  // grow the file, it grows it in zeros too, but not beyond `expected_bytes`.
  static Result<Appender> Open(const Path& path, std::uint64_t offset,
                               std::uint64_t expected_bytes);

  // Durable when it returns. After a failure, it must not be called again.
  absl::Status Append(std::string_view bytes);

 private:
  static constexpr std::size_t kBlockBytes = 4096;
  struct alignas(kBlockBytes) Buffer : std::array<char, 1 << 20> {};

  Appender(File file, std::uint64_t file_bytes, std::uint64_t expected_bytes);

  absl::Status WriteBuffer();

  File file_;
  std::uint64_t file_bytes_;
  std::uint64_t expected_bytes_;
  // Between calls, it holds the contents of the last block, which the next write repeats.
  std::unique_ptr<Buffer> buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t buffered_ = 0;
};

}  // namespace watchkv::disk
