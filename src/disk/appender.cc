#include "disk/appender.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "disk/room.h"

namespace watchkv::disk {

Result<Appender> Appender::Open(const Path& path, std::uint64_t offset,
                                std::uint64_t expected_bytes) {
  WATCHKV_ASSIGN_OR_RETURN(File file, OpenWhenThereIsRoom(path, O_RDWR | O_CREAT));
  WATCHKV_ASSIGN_OR_RETURN(const std::uint64_t size, file.Size());
  const std::size_t in_last_block = offset % kBlockBytes;
  WATCHKV_ASSIGN_OR_RETURN(std::string last, file.ReadAt(offset - in_last_block, in_last_block));
  last.resize(in_last_block);
  file.BypassCache();
  Appender appender(std::move(file), size, expected_bytes);
  appender.buffer_offset_ = offset - in_last_block;
  appender.buffered_ = last.copy(appender.buffer_->data(), in_last_block);
  return appender;
}

Appender::Appender(File file, std::uint64_t file_bytes, std::uint64_t expected_bytes)
    : file_(std::move(file)),
      file_bytes_(file_bytes),
      expected_bytes_(expected_bytes),
      buffer_(std::make_unique_for_overwrite<Buffer>()) {}

absl::Status Appender::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t taken = bytes.copy(&(*buffer_)[buffered_], buffer_->size() - buffered_);
    bytes.remove_prefix(taken);
    buffered_ += taken;
    WATCHKV_RETURN_IF_ERROR(WriteBuffer());
  }
  return file_.Sync();
}

absl::Status Appender::WriteBuffer() {
  constexpr std::size_t kGrowthBytes = 256 << 10;
  std::uint64_t end = buffer_offset_ + buffered_;
  if (end > file_bytes_ && buffered_ < kGrowthBytes / 4) {
    end = std::max(end, std::min(end + kGrowthBytes, expected_bytes_));
  }
  const std::size_t size = (end - buffer_offset_ + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  char* const data = buffer_->data();
  std::fill(data + buffered_, data + size, '\0');
  WATCHKV_RETURN_IF_ERROR(
      WhenThereIsRoom([&] { return file_.WriteAt(buffer_offset_, {data, size}); }));
  file_bytes_ = std::max(file_bytes_, buffer_offset_ + size);

  const std::size_t whole = buffered_ / kBlockBytes * kBlockBytes;
  buffer_offset_ += whole;
  buffered_ -= whole;
  std::memmove(data, data + whole, buffered_);
  return absl::OkStatus();
}

}  // namespace watchkv::disk
