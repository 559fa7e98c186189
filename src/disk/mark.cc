#include "disk/mark.h"

#include <fcntl.h>
#include <xxhash.h>

#include <boost/endian/buffers.hpp>
#include <cstring>

#include "disk/room.h"

namespace watchkv::disk {
namespace {

struct StoredMark {
  std::uint64_t Checksum() const { return XXH3_64bits(&numbers, sizeof(numbers)); }

  std::array<boost::endian::little_uint64_buf_t, 3> numbers;
  boost::endian::little_uint64_buf_t checksum;
};

}  // namespace

Result<std::optional<Mark::Numbers>> Mark::Read(const Path& path) {
  if (IsMissing(path)) return std::nullopt;
  WATCHKV_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(const std::string bytes, file.ReadAt(0, sizeof(StoredMark)));
  StoredMark stored{};
  std::memcpy(&stored, bytes.data(), bytes.size());
  if (stored.checksum.value() != stored.Checksum()) return std::nullopt;
  return Numbers{stored.numbers[0].value(), stored.numbers[1].value(), stored.numbers[2].value()};
}

Result<Mark> Mark::Open(const Path& path) {
  WATCHKV_ASSIGN_OR_RETURN(File file, OpenWhenThereIsRoom(path, O_WRONLY | O_CREAT));
  return Mark(std::move(file));
}

absl::Status Mark::Write(const Numbers& numbers) {
  StoredMark stored{};
  std::copy(numbers.begin(), numbers.end(), stored.numbers.begin());
  stored.checksum = stored.Checksum();
  const std::string_view bytes(reinterpret_cast<const char*>(&stored), sizeof(stored));
  return WhenThereIsRoom([&] { return file_.WriteAt(0, bytes); });
}

}  // namespace watchkv::disk
