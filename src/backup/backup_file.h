#pragma once

#include <absl/functional/function_ref.h>

#include <variant>

#include "backup/format.h"
#include "disk/file.h"

namespace watchkv::backup {

// Whether a file that starts with these bytes came from a real etcd.
bool IsEtcdSnapshot(std::string_view start);

// A backup on disk whose checksum holds. Read in bounded memory.
class BackupFile {
 public:
  using Entry = std::variant<Change, Lease, Observer, DirtyKey, Role, User, Auth>;
  // Hears how far into the file a pass has come.
  using OnProgress = absl::FunctionRef<void(std::uint64_t done, std::uint64_t total)>;

  // Reads the file through, to check it.
  static Result<BackupFile> Open(const disk::Path& path, OnProgress on_progress);

  int format_version() const { return format_version_; }
  const Header& header() const { return header_; }
  std::uint64_t size() const { return size_; }
  // Of all before the trailer.
  const std::string& sha256() const { return sha256_; }

  // Gives `visit` the entries in order, until it fails. It checks only their framing.
  absl::Status Read(absl::FunctionRef<absl::Status(const Entry&)> visit,
                    OnProgress on_progress) const;

  // An error that names the file.
  absl::Status Damaged(std::string_view why) const;

 private:
  class Frames;

  BackupFile(disk::Path path, disk::File file) : path_(std::move(path)), file_(std::move(file)) {}

  absl::Status ReadFirstLine();
  absl::Status CheckTrailer(OnProgress on_progress);
  absl::Status ReadHeader();

  disk::Path path_;
  disk::File file_;
  std::uint64_t size_ = 0;
  int format_version_ = 0;
  // Of the next frame after those that Open reads.
  std::uint64_t offset_ = 0;
  std::string sha256_;
  Header header_;
};

}  // namespace watchkv::backup
