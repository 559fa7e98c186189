#include "state/observers.h"

#include "state/rows.h"
#include "state/selectors.h"

namespace watchkv::state {
namespace {

std::uint64_t BytesOfDirtyKey(std::string_view key) { return 256 + 2 * key.size(); }

}  // namespace

absl::Status Observers::Load(const disk::Database& database) {
  WATCHKV_RETURN_IF_ERROR(LoadRows<internal::Observer>(
      database, RowKind::kObserver,
      [this](const internal::Observer& row) { return Remember(row).status(); }));
  return LoadRows<internal::DirtyKey>(database, RowKind::kDirtyKey, [this](const auto& row) {
    const auto observer = observers_.find(row.observer());
    if (observer == observers_.end()) return absl::DataLossError("the store has lost an observer");
    observer->second.dirty[row.key()] = {{row.generation(), row.revision(), row.since_unix_ms()},
                                         row.row()};
    observer->second.last_row = row.row();
    bytes_ += BytesOfDirtyKey(row.key());
    return absl::OkStatus();
  });
}

void Observers::Announce() {
  for (const auto& [id, observer] : observers_) {
    notices_.emplace_back(ObserverCreated{observer.row});
    std::vector<std::pair<std::uint64_t, const decltype(observer.dirty)::value_type*>> oldest_first;
    oldest_first.reserve(observer.dirty.size());
    for (const auto& dirty : observer.dirty) oldest_first.emplace_back(dirty.second.row, &dirty);
    std::ranges::sort(oldest_first);
    for (const auto& [row, dirty] : oldest_first) {
      notices_.emplace_back(KeyMarked{id, dirty->first, dirty->second.dirtiness});
    }
  }
}

absl::Status Observers::Create(const internal::Observer& row, store::Reader& reader, Moment now) {
  if (IdOf(row.request().name()) != 0 || observers_.contains(row.id())) {
    return Refuse(Refusal::kObserverExists);
  }
  if (observers_.size() >= kMaxObservers) return Refuse(Refusal::kTooManyObservers);
  WATCHKV_ASSIGN_OR_RETURN(Observer* const observer, Remember(row));
  PutRow(batch_, RowKey(RowKind::kObserver, {row.id()}), row);
  notices_.emplace_back(ObserverCreated{row});
  if (!row.request().backfill()) return absl::OkStatus();

  const auto selected = [&](std::string_view key) { return observer->selection.Contains(key); };
  const store::ScanOptions scan{.at = reader.window().current, .values = false, .wants = selected};
  for (const KeyRange& range : observer->selection.Cover()) {
    WATCHKV_RETURN_IF_ERROR(reader.Scan(range, scan, [&](const store::Record& record) {
      Mark(*observer, record.key(), record.fields().mod_revision, now);
      return true;
    }));
  }
  return absl::OkStatus();
}

Result<Observers::Observer*> Observers::Remember(const internal::Observer& row) {
  WATCHKV_ASSIGN_OR_RETURN(match::Selection selection, MakeSelection(row.request().selectors()));
  const std::lock_guard lock(mutex_);
  Observer& observer = observers_[row.id()];
  observer.selection = std::move(selection);
  observer.row = row;
  matcher_.Add(observer);
  return &observer;
}

absl::Status Observers::Delete(const std::string& name) {
  const std::uint64_t id = IdOf(name);
  if (id == 0) return Refuse(Refusal::kNoObserver);
  std::unique_lock lock(mutex_);
  const auto deleted = observers_.extract(id);
  lock.unlock();
  for (const auto& [key, dirty] : deleted.mapped().dirty) {
    DeleteRow(batch_, RowKey(RowKind::kDirtyKey, {id, dirty.row}));
    bytes_ -= BytesOfDirtyKey(key);
  }
  DeleteRow(batch_, RowKey(RowKind::kObserver, {id}));
  matcher_.Remove(deleted.mapped());
  notices_.emplace_back(ObserverDeleted{id});
  return absl::OkStatus();
}

std::uint64_t Observers::IdOf(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, observer] : observers_) {
    if (observer.row.request().name() == name) return id;
  }
  return 0;
}

bool Observers::IsAbsentOr(std::uint64_t id,
                           absl::FunctionRef<bool(const match::Selection&)> test) const {
  const std::lock_guard lock(mutex_);
  const auto found = observers_.find(id);
  return found == observers_.end() || test(found->second.selection);
}

void Observers::Mark(std::span<const store::Change> changes, Moment now) {
  if (observers_.empty()) return;
  for (const store::Change& change : changes) {
    const std::string_view key = change.record.key();
    for (Observer* observer : matcher_.FindAll<Observer>(key)) {
      if (observer->row.id() != change.author) Mark(*observer, key, change.id.revision, now);
    }
  }
}

void Observers::Mark(Observer& observer, std::string_view key, store::Revision revision,
                     Moment now) {
  // A key that is dirty already keeps its generation, so that a run under way can still commit:
  // otherwise a busy key would never be done.
  const auto [dirty, added] = observer.dirty.try_emplace(absl::string_view(key.data(), key.size()));
  if (added) {
    dirty->second = {{now.ticket, 0, now.unix_ms}, ++observer.last_row};
    bytes_ += BytesOfDirtyKey(key);
  }
  dirty->second.dirtiness.revision = revision;
  Save(observer, dirty->first, dirty->second);
}

bool Observers::IsCurrent(const v1::Claim& claim) const {
  const auto observer = observers_.find(claim.observer_id());
  if (observer == observers_.end()) return false;
  const auto dirty = observer->second.dirty.find(claim.key());
  return dirty != observer->second.dirty.end() &&
         dirty->second.dirtiness.generation == claim.generation();
}

void Observers::Acknowledge(const v1::Claim& claim, Moment now) {
  Observer& observer = observers_.at(claim.observer_id());
  const auto dirty = observer.dirty.find(claim.key());
  Dirtiness& dirtiness = dirty->second.dirtiness;
  if (dirtiness.revision > claim.revision()) {
    dirtiness = {now.ticket, dirtiness.revision, now.unix_ms};
    return Save(observer, claim.key(), dirty->second);
  }
  DeleteRow(batch_, RowKey(RowKind::kDirtyKey, {claim.observer_id(), dirty->second.row}));
  observer.dirty.erase(dirty);
  bytes_ -= BytesOfDirtyKey(claim.key());
  notices_.emplace_back(KeyCleaned{claim.observer_id(), claim.key()});
}

void Observers::Save(const Observer& observer, const std::string& key, const DirtyKey& dirty) {
  const Dirtiness& dirtiness = dirty.dirtiness;
  internal::DirtyKey row;
  row.set_row(dirty.row);
  row.set_observer(observer.row.id());
  row.set_key(key);
  row.set_generation(dirtiness.generation);
  row.set_revision(dirtiness.revision);
  row.set_since_unix_ms(dirtiness.since_unix_ms);
  PutRow(batch_, RowKey(RowKind::kDirtyKey, {row.observer(), dirty.row}), row);
  notices_.emplace_back(KeyMarked{row.observer(), key, dirtiness});
}

}  // namespace watchkv::state
