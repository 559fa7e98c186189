#include "store/compactor.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>

#include "base/log.h"
#include "store/core.h"

namespace watchkv::store {
namespace {

constexpr std::size_t kRemovedTogether = 1 << 20;
constexpr std::size_t kDroppedPerSlice = kSliceEntries * 8;
constexpr std::chrono::milliseconds kMostPause{1};

// How many of the entry's oldest versions nobody can ask for. The version before a change at
// `compacted` stays, because a watch from there may want it as the previous value.
std::size_t CountObsolete(const KeyEntry& entry, Revision compacted) {
  const std::size_t older = entry.From(compacted) - entry.versions.begin();
  return older == 0 || entry.versions[older - 1].deleted ? older : older - 1;
}

}  // namespace

Compactor::Compactor(Core& core)
    : core_(core), thread_(StartThread("compactor", [this] { Run(); })) {}

Compactor::~Compactor() {
  stopping_ = true;
  core_.database.StopReclaiming();
  Wake();
}

void Compactor::Wake(Done done, Reclaim reclaim) {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  reclaim_ = std::max(reclaim_, reclaim);
  if (done) waiters_.push_back(std::move(done));
  wake_.notify_one();
}

void Compactor::Run() {
  // After a failure the index no longer says what is on disk. Going on could remove a deletion
  // and leave the put before it, which would come back at the next start.
  absl::Status status;
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return std::exchange(woken_, false); });
    std::vector<Done> waiters = std::exchange(waiters_, {});
    const Reclaim reclaim = std::exchange(reclaim_, Reclaim::kIfWorthwhile);
    lock.unlock();

    if (status.ok()) status = Sweep(core_.window.Get().compacted);
    const absl::Status outcome = status.ok() ? GiveSpaceBack(reclaim) : status;
    if (!outcome.ok() && !stopping_) LogError("compaction failed: " + outcome.ToString());
    for (Done& done : waiters) done(outcome);
  }
  const std::lock_guard lock(mutex_);
  for (Done& done : waiters_) done(Refuse(Refusal::kStopping));
}

absl::Status Compactor::Sweep(Revision compacted) {
  if (compacted <= swept_) return absl::OkStatus();
  core_.window.AwaitReadersBefore(compacted);
  KeyRange rest;
  std::vector<ChangeId> dropped;
  for (bool more = true; more;) {
    if (stopping_) return Refuse(Refusal::kStopping);
    // Growing a long list takes milliseconds, which must not be spent under the lock.
    if (dropped.capacity() < dropped.size() + kDroppedPerSlice * 2) {
      dropped.reserve((dropped.size() + kDroppedPerSlice) * 2);
    }
    const auto started = std::chrono::steady_clock::now();
    more = SweepSlice(rest, compacted, dropped);
    if (more && dropped.size() < kRemovedTogether) {
      // Otherwise this thread would have the lock again before those who wait for it are awake.
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(
          std::chrono::steady_clock::now() - started, kMostPause));
      continue;
    }
    WATCHKV_RETURN_IF_ERROR(Remove(dropped));
    dropped.clear();
  }
  swept_ = compacted;
  return absl::OkStatus();
}

absl::Status Compactor::Remove(std::vector<ChangeId>& ids) {
  // In this order RocksDB takes them quickest, and a key's puts leave the disk no later than its
  // deletion. Small batches keep the writer from queueing behind us.
  std::ranges::sort(ids);
  disk::Batch batch(core_.database);
  for (std::size_t done = 1; done <= ids.size(); ++done) {
    ChangeLog::Remove(batch, ids[done - 1]);
    if (done % kSliceEntries == 0 || done == ids.size()) WATCHKV_RETURN_IF_ERROR(batch.Write());
  }
  return absl::OkStatus();
}

bool Compactor::SweepSlice(KeyRange& rest, Revision compacted, std::vector<ChangeId>& dropped) {
  const KeyIndex::UnchangedSince already_swept{swept_};
  std::vector<const KeyEntry*> gone;
  const KeyEntry* last = nullptr;
  std::size_t visited = 0;
  const std::size_t enough = dropped.size() + kDroppedPerSlice;
  const auto sweep = [&](KeyEntry& entry) {
    KeyEntry::Versions& versions = entry.versions;
    const std::span obsolete(versions.data(), CountObsolete(entry, compacted));
    for (const Version& version : obsolete) {
      dropped.push_back(version.id());
      const std::size_t bytes = version.record_bytes + ChangeLog::kOverheadBytes;
      core_.usage.retained_bytes -= bytes;
      core_.usage.wasted_bytes += bytes;
      core_.usage.index_bytes -= kVersionBytes;
    }
    if (obsolete.size() == versions.size()) {
      gone.push_back(&entry);
      core_.usage.index_bytes -= BytesOf(entry);
    } else if (!obsolete.empty()) {
      versions.erase(versions.begin(), versions.begin() + obsolete.size());
      versions.shrink_to_fit();
    }
    last = &entry;
    return ++visited < kSliceEntries && dropped.size() < enough;
  };

  const std::lock_guard lock(core_.lock);
  const bool through = core_.index.Walk(rest, Direction::kAscending, already_swept, sweep);
  if (!through) rest.begin = KeyAfter(last->key());
  for (const KeyEntry* entry : gone) core_.index.Erase(entry->key());
  return !through;
}

absl::Status Compactor::GiveSpaceBack(Reclaim reclaim) {
  // Reclaiming rewrites what is retained, so it waits until there is waste in proportion.
  constexpr std::uint64_t kLeastWaste = 1 << 20;
  std::unique_lock lock(core_.lock);
  const Usage usage = core_.usage;
  lock.unlock();
  const std::uint64_t enough =
      reclaim == Reclaim::kAnyWaste ? 1 : std::max(kLeastWaste, usage.retained_bytes / 4);
  if (usage.wasted_bytes < enough) return absl::OkStatus();
  WATCHKV_RETURN_IF_ERROR(core_.log.Reclaim(swept_));
  lock.lock();
  core_.usage.wasted_bytes = 0;
  return absl::OkStatus();
}

}  // namespace watchkv::store
