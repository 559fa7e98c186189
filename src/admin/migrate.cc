#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "admin/accounts.h"
#include "admin/follower.h"
#include "admin/jobs.h"
#include "base/log.h"

namespace watchkv::admin {
namespace {

constexpr std::size_t kLeasesAtOnce = 64;
// The shortest that can be granted.
constexpr std::int64_t kLeastTtlSeconds = 2;

// No watch tells of leases, so they are read once the keys have reached their last revision.
class LeaseCopier {
 public:
  LeaseCopier(Source& source, NewStore& store) : source_(source), store_(store) {}

  std::int64_t count() const { return std::ssize(copied_); }

  absl::Status CopyAll(Progress& progress) {
    WATCHKV_ASSIGN_OR_RETURN(const std::vector<std::int64_t> all, source_.LeaseIds());
    for (std::size_t done = 0; done < all.size(); done += kLeasesAtOnce) {
      progress.Show("copying", Progress::Unit::kLeases, done, all.size());
      const auto ids = std::span(all).subspan(done, std::min(kLeasesAtOnce, all.size() - done));
      WATCHKV_ASSIGN_OR_RETURN(const std::vector<std::int64_t> ttls, source_.LeaseTtls(ids));
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (ttls[i] > 0) WATCHKV_RETURN_IF_ERROR(Add(ids[i], ttls[i]));
      }
    }
    return absl::OkStatus();
  }

  // For a key's lease. If that has ended since the copy's revision, it soon ends here too: a key
  // whose lease was missing would stay for ever.
  absl::Status Require(std::int64_t id) {
    if (id == 0 || copied_.contains(id)) return absl::OkStatus();
    WATCHKV_ASSIGN_OR_RETURN(const std::vector<std::int64_t> ttls, source_.LeaseTtls({&id, 1}));
    return Add(id, ttls.front() > 0 ? ttls.front() : kLeastTtlSeconds);
  }

 private:
  absl::Status Add(std::int64_t id, std::int64_t ttl_seconds) {
    copied_.insert(id);
    return store_.AddLease(id, ttl_seconds);
  }

  Source& source_;
  NewStore& store_;
  absl::flat_hash_set<std::int64_t> copied_;
};

// Compares every field of every key, as read back from the copy. Gives the number of keys.
Result<std::int64_t> Verify(Source& source, Copy& copy, LeaseCopier& leases,
                            store::Revision revision) {
  const auto differs = [revision](std::string_view key) {
    return absl::DataLossError(fmt::format(
        "the copy differs from the source at revision {}, first at the key {}; migrate again",
        revision, Quoted(key)));
  };
  const auto compare = [&](const mvccpb::KeyValue& theirs) -> absl::Status {
    WATCHKV_ASSIGN_OR_RETURN(const store::Record ours, copy.ReadNext());
    if (!ours) return differs(theirs.key());
    if (ours.encoded() != RecordOf(theirs).encoded()) {
      return differs(std::min<std::string_view>(ours.key(), theirs.key()));
    }
    return leases.Require(theirs.lease());
  };
  WATCHKV_ASSIGN_OR_RETURN(const std::int64_t keys, source.Scan(revision, "verifying", compare));
  WATCHKV_ASSIGN_OR_RETURN(const store::Record extra, copy.ReadNext());
  if (extra) return differs(extra.key());
  return keys;
}

}  // namespace

Result<Migrated> Migrate(const Origin& origin, const Destination& destination,
                         const MigrateOptions& options, Progress& progress) {
  // The source comes first, so that a wrong address leaves no folder behind.
  Source source(origin, options.reconnect_timeout, progress);
  WATCHKV_RETURN_IF_ERROR(source.Connect());
  WATCHKV_ASSIGN_OR_RETURN(const store::Revision first, source.Revision());
  // They are read again at the end. A user who may not read them should not have to wait for that.
  if (!options.drop_auth) WATCHKV_RETURN_IF_ERROR(ReadAccounts(source, origin.login).status());
  WATCHKV_ASSIGN_OR_RETURN(const auto copy, Copy::Create(destination));

  Follower follower(source, *copy, progress);
  WATCHKV_RETURN_IF_ERROR(follower.Begin(first));
  if (!options.should_stop()) {
    progress.Note(
        "copied the keys, and following changes; stop the source's writers, then press Ctrl-C or "
        "send SIGTERM to finish");
    WATCHKV_RETURN_IF_ERROR(follower.FollowUntil(options.should_stop));
  }

  Migrated migrated;
  WATCHKV_ASSIGN_OR_RETURN(migrated.revision, source.Revision());
  WATCHKV_RETURN_IF_ERROR(follower.CatchUpTo(migrated.revision));
  LeaseCopier leases(source, copy->store());
  WATCHKV_RETURN_IF_ERROR(leases.CopyAll(progress));
  WATCHKV_ASSIGN_OR_RETURN(migrated.keys, Verify(source, *copy, leases, migrated.revision));
  migrated.leases = leases.count();
  if (!options.drop_auth) {
    WATCHKV_ASSIGN_OR_RETURN(const Accounts accounts, ReadAccounts(source, origin.login));
    WATCHKV_ASSIGN_OR_RETURN(migrated.accounts, WriteAccounts(accounts, copy->store()));
  }
  WATCHKV_ASSIGN_OR_RETURN(migrated.source_revision, source.Revision());

  store::RevisionWindow window{.current = migrated.revision};
  if (first > 1) window.compacted = first;
  WATCHKV_RETURN_IF_ERROR(copy->Finish(window));
  return migrated;
}

}  // namespace watchkv::admin
