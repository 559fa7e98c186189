#include "backup/backup_file.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <utility>

#include "backup/sha256.h"
#include "base/log.h"
#include "base/wire.h"

namespace watchkv::backup {
namespace {

constexpr std::uint64_t kReadBytes = 1 << 20;
// No gRPC message is larger, so no entry is.
constexpr std::uint64_t kLargestFrame = 0x7fffffff;

bool TakeField(std::string_view& body, std::string_view& bytes) {
  bytes = std::exchange(body, {});
  return true;
}

template <typename Number>
bool TakeField(std::string_view& body, Number& number) {
  const std::optional<std::uint64_t> taken = wire::TakeVarint(body);
  number = static_cast<Number>(taken.value_or(0));
  return taken == static_cast<std::uint64_t>(number);
}

template <typename Entry>
std::optional<Entry> Parse(std::string_view body) {
  Entry entry;
  const bool whole =
      entry.Fields([&](auto&... fields) { return (TakeField(body, fields) && ...); });
  return whole && body.empty() ? std::optional(entry) : std::nullopt;
}

std::optional<BackupFile::Entry> ParseEntry(Tag tag, std::string_view body) {
  if (tag == Tag::kChange) return Parse<Change>(body);
  if (tag == Tag::kLease) return Parse<Lease>(body);
  if (tag == Tag::kObserver) return Parse<Observer>(body);
  if (tag == Tag::kDirtyKey) return Parse<DirtyKey>(body);
  if (tag == Tag::kRole) return Parse<Role>(body);
  if (tag == Tag::kUser) return Parse<User>(body);
  if (tag == Tag::kAuth) return Parse<Auth>(body);
  return std::nullopt;
}

}  // namespace

// etcd's snapshot is a bbolt database, whose first page has this number after its 16-byte header.
bool IsEtcdSnapshot(std::string_view start) { return start.find("\xed\xda\x0c\xed") == 16; }

// Walks the frames from the file's `offset_`.
class BackupFile::Frames {
 public:
  struct Frame {
    Tag tag;
    // Valid until the next is taken.
    std::string_view body;
  };

  explicit Frames(const BackupFile& backup) : backup_(backup), offset_(backup.offset_) {}

  std::uint64_t offset() const { return offset_; }

  Result<Frame> Take() {
    constexpr std::uint64_t kLongestHead = 11;
    WATCHKV_RETURN_IF_ERROR(Want(kLongestHead));
    std::string_view head = rest_.substr(std::min<std::size_t>(1, rest_.size()), kLongestHead - 1);
    const std::optional<std::uint64_t> size = wire::TakeVarint(head);
    const std::uint64_t head_size = head.data() - rest_.data();
    if (!size || *size > kLargestFrame || head_size + *size > left()) {
      return backup_.Damaged(fmt::format("the entry at byte {} runs past the end", offset_));
    }
    WATCHKV_RETURN_IF_ERROR(Want(head_size + *size));
    const Frame frame{static_cast<Tag>(rest_.front()), rest_.substr(head_size, *size)};
    rest_.remove_prefix(head_size + *size);
    offset_ += head_size + *size;
    return frame;
  }

 private:
  std::uint64_t left() const { return backup_.size_ - Sha256::kBytes - offset_; }

  absl::Status Want(std::uint64_t bytes) {
    if (rest_.size() >= std::min(bytes, left())) return absl::OkStatus();
    const std::uint64_t count = std::min(std::max(bytes, kReadBytes), left());
    WATCHKV_ASSIGN_OR_RETURN(buffer_, backup_.file_.ReadAt(offset_, count));
    rest_ = buffer_;
    return rest_.size() == count ? absl::OkStatus() : backup_.Damaged("it shrank while being read");
  }

  const BackupFile& backup_;
  std::uint64_t offset_;
  std::string buffer_;
  // The part of the buffer from `offset_` on.
  std::string_view rest_;
};

Result<BackupFile> BackupFile::Open(const disk::Path& path, OnProgress on_progress) {
  WATCHKV_ASSIGN_OR_RETURN(disk::File file, disk::File::Open(path, O_RDONLY));
  BackupFile backup(path, std::move(file));
  WATCHKV_ASSIGN_OR_RETURN(backup.size_, backup.file_.Size());
  WATCHKV_RETURN_IF_ERROR(backup.ReadFirstLine());
  WATCHKV_RETURN_IF_ERROR(backup.CheckTrailer(on_progress));
  WATCHKV_RETURN_IF_ERROR(backup.ReadHeader());
  return backup;
}

absl::Status BackupFile::ReadFirstLine() {
  WATCHKV_ASSIGN_OR_RETURN(const std::string start, file_.ReadAt(0, kBlockBytes));
  const auto refusal = [this](std::string_view why) {
    return absl::FailedPreconditionError(fmt::format("{} {}", Quoted(path_.native()), why));
  };
  if (IsEtcdSnapshot(start)) {
    return refusal(
        "is etcd's snapshot, not watchkv's; restore it with etcdutl, start etcd on it, and copy "
        "that with `watchkv migrate`");
  }
  const std::size_t end = start.find('\n');
  if (!start.starts_with(kFormatWords) || end == std::string::npos ||
      !absl::SimpleAtoi(start.substr(kFormatWords.size(), end - kFormatWords.size()),
                        &format_version_) ||
      format_version_ < 1) {
    return refusal("is not a watchkv backup");
  }
  if (format_version_ > kFormatVersion) {
    return refusal(fmt::format("has format {}, newer than this watchkv's {}; use a newer watchkv",
                               format_version_, kFormatVersion));
  }
  offset_ = end + 1;
  return absl::OkStatus();
}

absl::Status BackupFile::CheckTrailer(OnProgress on_progress) {
  if (size_ < kBlockBytes || size_ % kBlockBytes != Sha256::kBytes) {
    return Damaged("it is cut short, or has been added to");
  }
  const std::uint64_t end = size_ - Sha256::kBytes;
  Sha256 hash;
  for (std::uint64_t offset = 0; offset < end; offset += kReadBytes) {
    WATCHKV_ASSIGN_OR_RETURN(const std::string bytes,
                             file_.ReadAt(offset, std::min(kReadBytes, end - offset)));
    hash.Add(bytes);
    on_progress(offset, size_);
  }
  WATCHKV_ASSIGN_OR_RETURN(sha256_, file_.ReadAt(end, Sha256::kBytes));
  return hash.Finish() == sha256_ ? absl::OkStatus() : Damaged("its checksum does not match");
}

absl::Status BackupFile::ReadHeader() {
  Frames frames(*this);
  WATCHKV_ASSIGN_OR_RETURN(const Frames::Frame frame, frames.Take());
  const std::optional<Header> header = Parse<Header>(frame.body);
  if (frame.tag != Tag::kHeader || !header || header->revision < 1 ||
      header->compacted > header->revision) {
    return Damaged("its header makes no sense");
  }
  header_ = *header;
  offset_ = frames.offset();
  return absl::OkStatus();
}

absl::Status BackupFile::Read(absl::FunctionRef<absl::Status(const Entry&)> visit,
                              OnProgress on_progress) const {
  for (Frames frames(*this);;) {
    const std::uint64_t offset = frames.offset();
    WATCHKV_ASSIGN_OR_RETURN(const Frames::Frame frame, frames.Take());
    if (frame.tag == Tag::kEnd) return absl::OkStatus();
    const std::optional<Entry> entry = ParseEntry(frame.tag, frame.body);
    if (!entry) return Damaged(fmt::format("the entry at byte {} makes no sense", offset));
    WATCHKV_RETURN_IF_ERROR(visit(*entry));
    on_progress(offset, size_);
  }
}

absl::Status BackupFile::Damaged(std::string_view why) const {
  return absl::DataLossError(
      fmt::format("the backup {} is damaged: {}", Quoted(path_.native()), why));
}

}  // namespace watchkv::backup
