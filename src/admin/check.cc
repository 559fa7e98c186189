#include "admin/check.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/wire.h"
#include "disk/data_folder.h"
#include "disk/meta.h"
#include "etcd/mvcc.pb.h"
#include "node/replica.h"
#include "store/change_log.h"

namespace watchkv::admin {
namespace {

using replication::RaftLog;

bool IsMessage(std::string_view bytes) {
  // Having no fields, it takes any message that is well formed.
  etcdserverpb::StatusRequest any;
  return wire::Parse(bytes, any);
}

bool IsRunOfCommands(std::string_view entry) {
  if (!node::TakeParts(entry) || !wire::TakeVarint(entry)) return false;
  while (!entry.empty()) {
    const auto size = wire::TakeVarint(entry);
    // No deeper: a command that is nested too deep is refused when it is applied.
    if (!size || *size > entry.size() || !IsMessage(entry.substr(0, *size))) return false;
    entry.remove_prefix(*size);
  }
  return true;
}

bool MakesSense(const replication::Entry& entry) {
  if (entry.type() == replication::Entry::COMMANDS) return IsRunOfCommands(entry.data());
  return entry.type() == replication::Entry::TERM_START ||
         replication::ParseMembership(entry.data());
}

class FolderCheck {
 public:
  FolderCheck(const disk::DataFolder& folder, disk::Database& database, Progress& progress)
      : folder_(folder), database_(database), progress_(progress) {}

  Result<FolderSummary> Run() {
    WATCHKV_RETURN_IF_ERROR(database_.VerifyChecksums());
    WATCHKV_ASSIGN_OR_RETURN(const auto identity, disk::GetMeta<internal::Identity>(database_));
    if (identity.member_id() == 0) return DamagedStore("it has lost its identity");
    WATCHKV_RETURN_IF_ERROR(CheckChanges());
    WATCHKV_RETURN_IF_ERROR(CheckState());
    WATCHKV_RETURN_IF_ERROR(CheckLog());
    WATCHKV_ASSIGN_OR_RETURN(const disk::Path mark, disk::Database::MarkPath(folder_.store_path()));
    WATCHKV_RETURN_IF_ERROR(NoteIfUnreadable(mark));
    WATCHKV_RETURN_IF_ERROR(NoteIfUnreadable(RaftLog::MarkPath(folder_.log_path())));
    return summary_;
  }

 private:
  absl::Status CheckChanges() {
    WATCHKV_ASSIGN_OR_RETURN(const auto window, disk::GetMeta<internal::RevisionWindow>(database_));
    summary_.revision = std::max<std::int64_t>(window.current(), 1);
    summary_.compacted = std::max<std::int64_t>(window.compacted(), 0);
    // Every revision after the compacted one has a change.
    store::Revision complete = std::max<store::Revision>(summary_.compacted, 1);
    absl::Status status;
    mvccpb::KeyValue record;
    const auto visit = [&](const store::ChangeLog::Row& row) {
      const store::Revision revision = row.id.revision;
      if (revision > complete + 1) return false;
      complete = std::max(complete, revision);
      record.Clear();
      if (!wire::Parse(row.record, record) || record.key().empty() ||
          record.mod_revision() != revision || revision > summary_.revision) {
        status = DamagedStore(fmt::format("a change at revision {} makes no sense", revision));
      }
      progress_.Show("checking", Progress::Unit::kChanges, ++summary_.changes, 0);
      return status.ok();
    };
    WATCHKV_RETURN_IF_ERROR(store::ChangeLog(database_).Scan({}, visit));
    if (!status.ok() || complete >= summary_.revision) return status;
    return DamagedStore(fmt::format("it has lost revision {}", complete + 1));
  }

  absl::Status CheckState() {
    bool sound = true;
    WATCHKV_RETURN_IF_ERROR(
        database_.Scan(disk::Table::kState, {}, [&](std::string_view, std::string_view row) {
          ++summary_.state_rows;
          return sound = IsMessage(row);
        }));
    return sound ? absl::OkStatus() : DamagedStore("a row of its state makes no sense");
  }

  absl::Status CheckLog() {
    WATCHKV_ASSIGN_OR_RETURN(const auto stored, node::Replica::ReadStored(database_));
    summary_.store_id = stored.membership.store_id();
    replication::Index next_index = 0;
    const auto visit = [&](const internal::LogFrame& frame) {
      next_index = frame.first_index();
      for (const replication::Entry& entry : frame.entries()) {
        if (!MakesSense(entry)) {
          return absl::DataLossError(fmt::format("entry {} makes no sense", next_index));
        }
        ++next_index;
      }
      ++summary_.log_batches;
      return absl::OkStatus();
    };
    WATCHKV_ASSIGN_OR_RETURN(const auto log,
                             replication::EntryLog::Inspect(folder_.log_path(), stored.position,
                                                            stored.installed, visit));
    if (log.torn) progress_.Note("the log ends in a half-written batch, which a start drops");
    summary_.log_files = static_cast<std::int64_t>(log.files);
    summary_.unapplied_entries = static_cast<std::int64_t>(
        std::max(next_index - 1, stored.position.index()) - stored.position.index());
    return absl::OkStatus();
  }

  absl::Status NoteIfUnreadable(const disk::Path& path) {
    WATCHKV_ASSIGN_OR_RETURN(const auto mark, disk::Mark::Read(path));
    if (!mark) {
      progress_.Note(Quoted(path.native()) +
                     " is missing or damaged; it holds no data, and a start replaces it");
    }
    return absl::OkStatus();
  }

  absl::Status DamagedStore(std::string_view why) const {
    return disk::Damaged(folder_.store_path(), why);
  }

  const disk::DataFolder& folder_;
  disk::Database& database_;
  Progress& progress_;
  FolderSummary summary_;
};

}  // namespace

Result<FolderSummary> Check(const std::string& data_dir, Progress& progress) {
  WATCHKV_ASSIGN_OR_RETURN(const auto folder, disk::DataFolder::OpenToRead(data_dir));
  WATCHKV_ASSIGN_OR_RETURN(const auto database, disk::Database::OpenToRead(folder.store_path()));
  return FolderCheck(folder, *database, progress).Run();
}

}  // namespace watchkv::admin
