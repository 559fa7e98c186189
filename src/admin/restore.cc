// Checking a backup, and making a store of it.
#include <absl/container/flat_hash_map.h>
#include <absl/time/clock.h>

#include <limits>

#include "admin/jobs.h"
#include "admin/new_store.h"
#include "backup/backup_file.h"
#include "base/wire.h"
#include "state/selectors.h"

namespace watchkv::admin {
namespace {

using backup::BackupFile;

// Checks and counts a backup's entries, and puts them into `store` if there is one.
class Loader {
 public:
  Loader(const BackupFile& file, NewStore* store)
      : file_(file),
        store_(store),
        summary_{.format_version = file.format_version(),
                 .header = file.header(),
                 .bytes = file.size(),
                 .sha256 = file.sha256()} {}

  Result<BackupSummary> Run(BackupFile::OnProgress on_progress) {
    const auto visit = [this](const BackupFile::Entry& entry) {
      return std::visit([this](const auto& each) { return Take(each); }, entry);
    };
    WATCHKV_RETURN_IF_ERROR(file_.Read(visit, on_progress));
    return summary_;
  }

 private:
  absl::Status Take(const backup::Change& change) {
    record_.Clear();
    if (!wire::Parse(change.key_value, record_) || record_.key().empty()) {
      return file_.Damaged("a change makes no sense");
    }
    const store::ChangeId id{record_.mod_revision(), change.index};
    if (id <= std::exchange(last_change_, id) || id.revision > file_.header().revision) {
      return file_.Damaged("its changes are out of order");
    }
    ++summary_.changes;
    return store_ ? store_->AddChange(record_, change.index, change.author) : absl::OkStatus();
  }

  absl::Status Take(const backup::Lease& lease) {
    if (lease.id == 0 || lease.ttl_seconds <= 0) return file_.Damaged("a lease makes no sense");
    ++summary_.leases;
    return store_ ? store_->AddLease(lease.id, lease.ttl_seconds) : absl::OkStatus();
  }

  // A claim names its observer by id. With a new one, no worker can complete what it claimed from
  // the old store, on the strength of a value that this store may never have had.
  absl::Status Take(const backup::Observer& observer) {
    internal::Observer row;
    if (!wire::Parse(observer.request, *row.mutable_request()) ||
        !state::MakeSelection(row.request().selectors()).ok()) {
      return file_.Damaged("an observer makes no sense");
    }
    row.set_id(new_observer_ids_[observer.id] = store_ ? store_->NewId() : 0);
    ++summary_.observers;
    return store_ ? store_->AddObserver(row) : absl::OkStatus();
  }

  absl::Status Take(const backup::DirtyKey& dirty) {
    const auto observer = new_observer_ids_.find(dirty.observer);
    if (observer == new_observer_ids_.end()) return file_.Damaged("a dirty key has no observer");
    internal::DirtyKey row;
    row.set_observer(observer->second);
    row.set_key(std::string(dirty.key));
    row.set_revision(dirty.revision);
    row.set_since_unix_ms(dirty.since_unix_ms);
    ++summary_.dirty_keys;
    return store_ ? store_->AddDirtyKey(std::move(row)) : absl::OkStatus();
  }

  absl::Status Take(const backup::Role& entry) {
    authpb::Role role;
    if (!wire::Parse(entry.role, role)) return file_.Damaged("a role makes no sense");
    return store_ ? store_->AddRole(role) : absl::OkStatus();
  }

  absl::Status Take(const backup::User& entry) {
    authpb::User user;
    if (!wire::Parse(entry.user, user)) return file_.Damaged("a user makes no sense");
    return store_ ? store_->AddUser(std::move(user)) : absl::OkStatus();
  }

  absl::Status Take(const backup::Auth& auth) {
    return store_ ? store_->SetAuth(auth.enabled, auth.revision) : absl::OkStatus();
  }

  const BackupFile& file_;
  NewStore* store_;
  BackupSummary summary_;
  mvccpb::KeyValue record_;
  store::ChangeId last_change_;
  absl::flat_hash_map<std::uint64_t, std::uint64_t> new_observer_ids_;
};

// It grows faster than any store writes. So it passes the old store, and also any store that was
// restored from the same backup before, which a fixed jump would not.
std::int64_t UsualBump(const backup::Header& header) {
  constexpr std::int64_t kLeast = 1'000'000'000;
  constexpr std::int64_t kPerMillisecond = 1000;
  const std::int64_t now = absl::ToUnixMillis(absl::Now());
  return kLeast + kPerMillisecond * (now - std::min(now, std::max(header.taken_unix_ms, {})));
}

}  // namespace

Result<BackupSummary> Inspect(const std::string& file, Progress& progress) {
  WATCHKV_ASSIGN_OR_RETURN(const auto backup,
                           BackupFile::Open(file, progress.ForBytes("checking")));
  return Loader(backup, nullptr).Run(progress.ForBytes("reading"));
}

Result<Restored> Restore(const std::string& file, const Destination& destination,
                         std::optional<std::int64_t> bump, Progress& progress) {
  constexpr std::int64_t kHighestRevision = std::numeric_limits<std::int64_t>::max() / 2;
  WATCHKV_ASSIGN_OR_RETURN(const auto backup,
                           BackupFile::Open(file, progress.ForBytes("checking")));
  const store::RevisionWindow window{backup.header().revision, backup.header().compacted};
  const std::int64_t jump = bump.value_or(UsualBump(backup.header()));
  if (jump > kHighestRevision - window.current) {
    return Invalid("the bump leaves no room for later revisions");
  }

  WATCHKV_ASSIGN_OR_RETURN(const auto store, NewStore::Create(destination, backup.sha256()));
  WATCHKV_ASSIGN_OR_RETURN(BackupSummary summary,
                           Loader(backup, store.get()).Run(progress.ForBytes("restoring")));
  WATCHKV_RETURN_IF_ERROR(store->Finish(window, jump > 0 ? window.current + jump : 0));
  return Restored{std::move(summary), window.current + jump};
}

}  // namespace watchkv::admin
