#include "store/reader.h"

#include <shared_mutex>

#include "store/core.h"

namespace watchkv::store {
namespace {

// An impatient reader stops after about this much copying, or the same time spent walking.
constexpr std::size_t kImmediateBytes = 2 << 20;
constexpr std::size_t kBytesPerEntryWalked = 256;
constexpr std::size_t kFewChanges = 1024;

}  // namespace

Reader::Reader(Core& core, Patience patience)
    : core_(core), patience_(patience), window_(core.window.Pin()) {}

Reader::Reader(Core& core, RevisionWindow window, const std::vector<Change>& uncommitted)
    : core_(core), patience_(Patience::kMayWait), window_(window), uncommitted_(&uncommitted) {}

Reader::~Reader() {
  // The writer needs no pin: the compactor only ever follows it.
  if (!uncommitted_) core_.window.Unpin(window_);
}

absl::Status Reader::RequireDisk() const {
  return patience_ == Patience::kMayWait ? absl::OkStatus() : Refuse(Refusal::kWouldWait);
}

Result<Revision> Reader::Resolve(std::int64_t requested) const {
  if (requested <= 0) return window_.current;
  if (requested > window_.current) return Refuse(Refusal::kFutureRevision);
  if (requested < window_.compacted) return Refuse(Refusal::kCompacted);
  return requested;
}

Result<Record> Reader::Get(std::string_view key, Revision at, bool values) {
  std::shared_lock lock(core_.lock);
  const KeyEntry* entry = core_.index.Find(key);
  const Version* version = entry ? entry->At(at) : nullptr;
  if (!version) return Record();
  Pick pick = PickVersion(*entry, *version, values);
  lock.unlock();
  return Fetch(std::move(pick), /*displace=*/true);
}

absl::Status Reader::Scan(const KeyRange& range, const ScanOptions& options,
                          absl::FunctionRef<bool(const Record&)> visit) {
  if (range.single() && !options.wants) {
    WATCHKV_ASSIGN_OR_RETURN(const Record record, Get(range.begin, options.at, options.values));
    if (record) visit(record);
    return absl::OkStatus();
  }
  const KeyIndex::AllDeletedAt all_deleted{options.at};
  std::vector<Pick> picks;
  const auto pick = [&](const KeyEntry& entry) {
    const Version* version = entry.At(options.at);
    if (version && (!options.wants || (*options.wants)(entry.key()))) {
      picks.push_back(PickVersion(entry, *version, options.values));
    }
    return picks.size() < options.expected;
  };
  KeyRange rest = range;
  for (bool more = true; more; picks.clear()) {
    WATCHKV_ASSIGN_OR_RETURN(more, WalkSlice(rest, options.direction, all_deleted, pick));
    for (Pick& picked : picks) {
      WATCHKV_ASSIGN_OR_RETURN(const Record record, Fetch(std::move(picked), /*displace=*/false));
      if (!visit(record)) return absl::OkStatus();
    }
  }
  return absl::OkStatus();
}

Result<std::int64_t> Reader::Count(const KeyRange& range, Revision at) {
  if (at >= window_.current || range.empty()) return CountInIndex(range, at);
  std::int64_t count = 0;
  if (const auto wider = core_.counts.Take(range, at)) {
    const KeyRange passed{wider->range.begin, range.begin};
    WATCHKV_ASSIGN_OR_RETURN(count, passed.begin == passed.end ? 0 : CountInIndex(passed, at));
    count = wider->keys - count;
  } else {
    WATCHKV_ASSIGN_OR_RETURN(count, CountInIndex(range, at));
  }
  core_.counts.Add({range, at, count});
  return count;
}

Result<std::int64_t> Reader::CountInIndex(const KeyRange& range, Revision at) {
  std::int64_t count = 0;
  const auto count_if_unchanged = [&](const KeyIndex::Summary& keys) {
    if (keys.newest > at) return false;
    count += keys.live;
    return true;
  };
  const auto count_changed = [&](const KeyEntry& entry) {
    if (entry.At(at)) ++count;
    return true;
  };
  KeyRange rest = range;
  for (bool more = true; more;) {
    WATCHKV_ASSIGN_OR_RETURN(
        more, WalkSlice(rest, Direction::kAscending, count_if_unchanged, count_changed));
  }
  return count;
}

Result<Reader::Size> Reader::Measure(const KeyRange& range, const ScanOptions& options) {
  constexpr std::size_t kBytesBesideKey = 32;
  Size size;
  std::size_t count = 0;
  const auto measure = [&](const KeyEntry& entry) {
    const Version* version = entry.At(options.at);
    if (!version) return true;
    const std::size_t bytes =
        options.values ? version->record_bytes : entry.key().size() + kBytesBesideKey;
    size = {size.total + bytes, std::max(size.largest, bytes)};
    return ++count < options.expected;
  };
  KeyRange rest = range;
  for (bool more = true; more && count < options.expected;) {
    WATCHKV_ASSIGN_OR_RETURN(
        more, WalkSlice(rest, Direction::kAscending, KeyIndex::AllDeletedAt{options.at}, measure));
  }
  return size;
}

bool Reader::ChangedSince(const KeyRange& range, Revision first) const {
  const std::shared_lock lock(core_.lock);
  return !core_.index.Walk(range, Direction::kAscending, KeyIndex::UnchangedSince{first},
                           [](const KeyEntry&) { return false; });
}

Revision Reader::LastChange(std::string_view key, Revision at) const {
  const std::shared_lock lock(core_.lock);
  const KeyEntry* entry = core_.index.Find(key);
  const Version* last = entry ? entry->Through(at) : nullptr;
  return last ? last->revision : 0;
}

absl::Status Reader::ScanChanges(const ChangeScan& scan, ChangeLog::Visitor visit) {
  if (scan.first.revision < window_.compacted) return Refuse(Refusal::kCompacted);
  WATCHKV_RETURN_IF_ERROR(RequireDisk());
  ChangeScan rest = scan;
  while (const auto few = FindFewChanges(rest)) {
    for (const ChangeId id : *few) {
      WATCHKV_ASSIGN_OR_RETURN(const bool go_on, core_.log.Visit(id, visit));
      if (!go_on) return absl::OkStatus();
    }
    if (few->size() < kFewChanges) return absl::OkStatus();
    rest.first = {few->back().revision, few->back().index + 1};
  }
  return core_.log.Scan(rest.first, [&](const ChangeLog::Row& row) {
    return row.id.revision <= scan.last && visit(row);
  });
}

std::optional<std::vector<ChangeId>> Reader::FindFewChanges(const ChangeScan& scan) {
  // Costs are in rows of the log scanned. A watcher comes back after each message, and then the
  // keys are walked again.
  constexpr std::int64_t kScansPerLoad = 48;
  constexpr std::int64_t kKeysPerScan = 2;
  constexpr std::int64_t kChangesPerWalk = 400;
  if (scan.search == IndexSearch::kNone) return std::nullopt;
  const std::int64_t most_keys = scan.search == IndexSearch::kBrief ? 1 << 10 : 1 << 18;
  const std::int64_t most_cost = std::max(scan.last - scan.first.revision, 20 * kScansPerLoad);
  std::int64_t keys = 0;
  std::int64_t changes = 0;
  const auto worthwhile = [&] {
    const std::int64_t walked = keys * (1 + changes / kChangesPerWalk);
    return keys <= most_keys && walked / kKeysPerScan + changes * kScansPerLoad <= most_cost;
  };

  std::vector<ChangeId> ids;
  ChangeId end{scan.last + 1};
  const auto keep_the_first = [&] {
    if (ids.size() <= kFewChanges) return;
    std::ranges::nth_element(ids, ids.begin() + kFewChanges);
    end = ids[kFewChanges];
    ids.resize(kFewChanges);
  };
  const auto collect = [&](const KeyEntry& entry) {
    ++keys;
    const Version* last = entry.Through(scan.last);
    if (!last || last->id() < scan.first || (scan.wants && !(*scan.wants)(entry.key()))) {
      return worthwhile();
    }
    const Version* version = scan.newest_suffices ? last : entry.From(scan.first.revision);
    changes += last - version + 1;
    if (!worthwhile()) return false;
    for (; version <= last && version->id() < end; ++version) {
      if (version->id() >= scan.first) ids.push_back(version->id());
      if (ids.size() == 2 * kFewChanges) keep_the_first();
    }
    return true;
  };
  const KeyIndex::UnchangedSince unchanged{scan.first.revision};
  for (KeyRange rest : scan.ranges) {
    for (bool more = true; more;) {
      const Result<bool> walked = WalkSlice(rest, Direction::kAscending, unchanged, collect);
      if (!walked.ok() || !worthwhile()) return std::nullopt;
      more = *walked;
    }
  }
  keep_the_first();
  std::ranges::sort(ids);
  return ids;
}

Reader::Pick Reader::PickVersion(const KeyEntry& entry, const Version& version, bool values) {
  Pick pick{.id = version.id(), .newest = &version == &entry.versions.back()};
  if (!pick.newest) {
    if (values) RecordCache::Use(entry);
    return pick;
  }
  if (entry.cached) {
    pick.record = RecordCache::Use(entry);
  } else if (!values) {
    pick.record = Record({.key = entry.key(),
                          .create_revision = entry.create_revision,
                          .mod_revision = version.revision,
                          .version = entry.version,
                          .lease = entry.lease});
  }
  return pick;
}

Result<Record> Reader::Fetch(Pick pick, bool displace) {
  if (pick.record) {
    WATCHKV_RETURN_IF_ERROR(Spend(pick.record.size()));
    return std::move(pick.record);
  }
  WATCHKV_RETURN_IF_ERROR(RequireDisk());
  if (uncommitted_ && !uncommitted_->empty() && pick.id >= uncommitted_->front().id) {
    return std::ranges::lower_bound(*uncommitted_, pick.id, {}, &Change::id)->record;
  }
  WATCHKV_ASSIGN_OR_RETURN(Record record, core_.log.Load(pick.id));
  if (pick.newest) {
    const std::lock_guard lock(core_.lock);
    KeyEntry& entry = *core_.index.Find(record.key());
    if (entry.versions.back().id() == pick.id &&
        (displace || core_.cache.HasRoomFor(record.size()))) {
      core_.cache.Replace(entry, record);
    }
  }
  return record;
}

absl::Status Reader::Spend(std::size_t bytes) {
  spent_bytes_ += bytes;
  if (patience_ == Patience::kMayWait || spent_bytes_ <= kImmediateBytes) return absl::OkStatus();
  return Refuse(Refusal::kWouldWait);
}

Result<bool> Reader::WalkSlice(KeyRange& rest, Direction direction, KeyIndex::Skip skip,
                               KeyIndex::Visit visit) {
  std::size_t visited = 0;
  const KeyEntry* last = nullptr;
  std::shared_lock lock(core_.lock);
  const bool through = core_.index.Walk(rest, direction, skip, [&](KeyEntry& entry) {
    last = &entry;
    return visit(entry) && ++visited < kSliceEntries;
  });
  if (!through && direction == Direction::kAscending) rest.begin = KeyAfter(last->key());
  if (!through && direction == Direction::kDescending) rest.end = last->key();
  lock.unlock();
  WATCHKV_RETURN_IF_ERROR(Spend(visited * kBytesPerEntryWalked));
  return !through;
}

}  // namespace watchkv::store
