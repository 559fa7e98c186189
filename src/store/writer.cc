#include "store/writer.h"

#include "base/check.h"
#include "base/worker_pool.h"
#include "disk/meta.h"
#include "internal/storage.pb.h"
#include "store/core.h"

namespace watchkv::store {
namespace {

// Its last user is often a network thread, which must not spend long on freeing it.
std::shared_ptr<const ChangeBatch> Share(ChangeBatch batch) {
  constexpr std::size_t kManyChanges = 20'000;
  if (batch.changes.size() < kManyChanges) return std::make_shared<ChangeBatch>(std::move(batch));
  // Never destroyed, since a batch may outlive its store.
  static WorkerPool& freer = *new WorkerPool("freer", 1);
  return {new ChangeBatch(std::move(batch)),
          [](const ChangeBatch* unused) { freer.Submit([unused] { delete unused; }); }};
}

}  // namespace

Writer::Writer(Core& core) : core_(core), reader_(core, core.window.Get(), pending_.changes) {}

void Writer::Put(std::string_view key, std::string_view value, std::int64_t lease) {
  Add({.key = key, .value = value, .lease = lease}, /*deleted=*/false);
}

void Writer::Delete(std::string_view key) { Add({.key = key}, /*deleted=*/true); }

void Writer::Add(Fields fields, bool deleted) {
  if (next_index_ == 0) ++reader_.window_.current;
  Change& change = pending_.changes.emplace_back();
  change.id = {reader_.window_.current, next_index_++};
  change.author = author_;
  change.deleted = deleted;
  fields.mod_revision = change.id.revision;

  const std::lock_guard lock(core_.lock);
  core_.index.Update(fields.key, [&](KeyEntry& entry) {
    change.replaces = entry.live();
    change.previous_lease = entry.lease;
    WATCHKV_CHECK(change.replaces || !deleted);
    if (!deleted) {
      fields.create_revision = change.replaces ? entry.create_revision : fields.mod_revision;
      fields.version = entry.version + 1;
    }
    change.record = Record(fields);
    core_.AddVersion(entry, change.id, fields, change.record.size());
    const bool keep = !deleted && core_.cache.Welcomes(entry, change.record);
    change.previous = core_.cache.Replace(entry, keep ? change.record : Record());
  });
  pending_.bytes += sizeof(Change) + change.record.size() + change.previous.size();
}

std::span<const Change> Writer::EndRevision() {
  author_ = 0;
  return std::span(pending_.changes).last(std::exchange(next_index_, 0));
}

absl::Status Writer::Compact(Revision revision) {
  RevisionWindow& window = reader_.window_;
  if (revision <= window.compacted) return Refuse(Refusal::kCompacted);
  if (revision > window.current) return Refuse(Refusal::kFutureRevision);
  window.compacted = revision;
  return absl::OkStatus();
}

void Writer::JumpTo(Revision revision) {
  if (revision <= reader_.window_.current) return;
  reader_.window_ = {revision, revision};
  pending_.jumped = true;
}

Result<std::shared_ptr<const ChangeBatch>> Writer::Commit(disk::Batch& batch) {
  WATCHKV_CHECK(next_index_ == 0);
  pending_.window = reader_.window_;
  for (const Change& change : pending_.changes) ChangeLog::Add(batch, change);
  // The log alone cannot tell the revision: compaction may remove its newest deletes.
  internal::RevisionWindow stored;
  stored.set_current(pending_.window.current);
  stored.set_compacted(pending_.window.compacted);
  disk::PutMeta(batch, stored);
  WATCHKV_RETURN_IF_ERROR(batch.Write());
  core_.window.Publish(pending_.window);
  return Share(std::exchange(pending_, {}));
}

}  // namespace watchkv::store
