#include <fcntl.h>
#include <fmt/core.h>

#include "admin/jobs.h"
#include "admin/remote.h"
#include "backup/backup_file.h"
#include "base/log.h"
#include "client/login.h"
#include "client/verdict.h"
#include "disk/file.h"
#include "etcd/maintenance.pb.h"

namespace watchkv::admin {
namespace {

absl::Status Download(Remote& remote, bool logged_in, disk::File& file, Progress& progress) {
  etcdserverpb::SnapshotResponse piece;
  const auto call =
      remote.Ask("/etcdserverpb.Maintenance/Snapshot", etcdserverpb::SnapshotRequest());
  for (std::uint64_t size = 0;; size += piece.blob().size()) {
    progress.Show("saving", Progress::Unit::kBytes, size, 0);
    const Result<bool> more = call->Next(piece);
    if (WantsLogin(more.status()) && !logged_in) return LoginNeeded();
    if (!more.ok()) {
      return absl::UnavailableError(
          fmt::format("nothing was saved: {}", std::string(more.status().message())));
    }
    if (!*more) return file.Sync();
    if (size == 0 && backup::IsEtcdSnapshot(piece.blob())) {
      return absl::FailedPreconditionError(
          "the server is etcd, not watchkv; back it up with etcdctl, or copy it with "
          "`watchkv migrate`");
    }
    WATCHKV_RETURN_IF_ERROR(file.WriteAt(size, piece.blob()));
  }
}

// Always a new file, so that it is private. One that a killed save left behind goes first.
Result<disk::File> CreatePart(const std::string& part) {
  absl::Status busy = absl::FailedPreconditionError("another save is writing " + Quoted(part));
  if (Result<disk::File> old = disk::File::Open(part, O_WRONLY | O_NONBLOCK); old.ok()) {
    if (!old->TryLock().value_or(false)) return busy;
    WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(part));
  }
  WATCHKV_ASSIGN_OR_RETURN(disk::File file, disk::File::Open(part, O_WRONLY | O_CREAT | O_EXCL));
  WATCHKV_ASSIGN_OR_RETURN(const bool locked, file.TryLock());
  if (!locked) return busy;
  return file;
}

// Refuses a file that a slip of the hand would destroy.
absl::Status CheckReplaceable(const std::string& file) {
  std::error_code error;
  const auto existing = std::filesystem::status(file, error);
  if (existing.type() == std::filesystem::file_type::not_found) return absl::OkStatus();
  if (error) return Invalid(fmt::format("cannot save to {}: {}", Quoted(file), error.message()));
  if (!is_regular_file(existing)) {
    return Invalid(Quoted(file) + " is not a regular file; name the file to save to");
  }
  WATCHKV_ASSIGN_OR_RETURN(const disk::File old, disk::File::Open(file, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(const std::string start, old.ReadAt(0, backup::kFormatWords.size()));
  if (start.empty() || start == backup::kFormatWords) return absl::OkStatus();
  return Invalid(Quoted(file) + " is not a watchkv backup; remove it, or name another file");
}

// Unlike `canonical`, it also follows a link to a file that is yet to be made.
std::string FollowLinks(disk::Path path) {
  while (true) {
    std::error_code no_link;
    const disk::Path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) return path;
    path = path.parent_path() / target;
  }
}

}  // namespace

Result<BackupSummary> Save(const Origin& origin, const std::string& file, Progress& progress) {
  // This also refuses a loop of links.
  WATCHKV_RETURN_IF_ERROR(CheckReplaceable(file));
  const std::string target = FollowLinks(file);
  WATCHKV_ASSIGN_OR_RETURN(const auto remote, Remote::Connect(origin));
  const std::string part = target + ".watchkv-part";
  WATCHKV_ASSIGN_OR_RETURN(disk::File output, CreatePart(part));
  const auto save = [&]() -> Result<BackupSummary> {
    WATCHKV_RETURN_IF_ERROR(Download(*remote, !origin.login.user.empty(), output, progress));
    WATCHKV_ASSIGN_OR_RETURN(BackupSummary summary, Inspect(part, progress));
    WATCHKV_RETURN_IF_ERROR(disk::Rename(part, target));
    return summary;
  };
  Result<BackupSummary> saved = save();
  if (!saved.ok()) disk::RemoveAll(part).IgnoreError();
  return saved;
}

}  // namespace watchkv::admin
