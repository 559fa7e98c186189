#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/key_range.h"
#include "base/status.h"
#include "store/change_log.h"
#include "store/key_index.h"

namespace watchkv::store {

struct Core;

enum class Patience {
  // For network threads: fail with kWouldWait rather than touch the disk or run long.
  kImmediate,
  kMayWait,
};

struct ScanOptions {
  Revision at = 0;
  Direction direction = Direction::kAscending;
  // If false, records may come without their values, which spares the disk.
  bool values = true;
  // How many records the visitor expects to take; only a hint.
  std::size_t expected = std::numeric_limits<std::size_t>::max();
  // Keys that it refuses are passed over unread. Called under the index's lock.
  std::optional<absl::FunctionRef<bool(std::string_view key)>> wants;
};

// How far a ChangeScan looks in the index, in the hope of not reading the whole log.
enum class IndexSearch : std::uint8_t {
  kThorough,
  // For the rest of a history on which a thorough one has failed.
  kBrief,
  // Many of the changes are likely to be wanted.
  kNone,
};

struct ChangeScan {
  ChangeId first;
  // Within the reader's window.
  Revision last = 0;
  // They must not overlap. Changes to other keys may be left out.
  std::span<const KeyRange> ranges;
  // A change may be left out if its key changes again by `last`.
  bool newest_suffices = false;
  IndexSearch search = IndexSearch::kThorough;
  // Changes to keys that it refuses may be left out too. Called under the index's lock.
  std::optional<absl::FunctionRef<bool(std::string_view key)>> wants;
};

// Consistent reads at any revision of one window, whatever is written or compacted meanwhile.
// For one thread. It holds back the freeing of disk space, so never keep one waiting on a client.
class Reader {
 public:
  Reader(Core& core, Patience patience);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  const RevisionWindow& window() const { return window_; }
  bool may_wait() const { return patience_ == Patience::kMayWait; }
  // Fails with kWouldWait unless this reader's thread may wait for the disk.
  absl::Status RequireDisk() const;
  // The revision to read at. As in etcd, zero or less means the newest.
  Result<Revision> Resolve(std::int64_t requested) const;

  // Null if the key did not exist at that revision. The revision before the compacted one works
  // for the keys that changed next, so that every retained change has its previous value.
  Result<Record> Get(std::string_view key, Revision at, bool values = true);
  // Visits the keys that exist in `range`, until `visit` returns false.
  absl::Status Scan(const KeyRange& range, const ScanOptions& options,
                    absl::FunctionRef<bool(const Record&)> visit);
  // Costs a logarithm, plus the keys in the range that have changed since `at`; for the next page
  // of the same list, those in one page.
  Result<std::int64_t> Count(const KeyRange& range, Revision at);

  // The bytes of the records that Scan would give, up to `options.expected` of them, unread.
  struct Size {
    std::size_t total = 0;
    std::size_t largest = 0;
  };
  Result<Size> Measure(const KeyRange& range, const ScanOptions& options);

  // When the key was last put or deleted, up to `at`. Zero if that is no longer known.
  Revision LastChange(std::string_view key, Revision at) const;
  // May also be true on account of a change that is not yet visible. Costs a logarithm.
  bool ChangedSince(const KeyRange& range, Revision first) const;

  // Visits the change log in order, until `visit` returns false.
  absl::Status ScanChanges(const ChangeScan& scan, ChangeLog::Visitor visit);
  // Visits a key's versions from `last` back to the one that was current at the compaction, until
  // `visit` returns false. Returns the revision of the next, or zero. Without `values`, a record
  // has only its key and mod_revision.
  Result<Revision> ScanVersions(std::string_view key, Revision last, bool values,
                                absl::FunctionRef<bool(const Change&)> visit);

 private:
  friend class Writer;

  // A version that a read has picked: its record if that was in memory, otherwise where it is.
  struct Pick {
    Record record;
    ChangeId id;
    bool newest = false;
  };

  // The writer's own view, which includes `uncommitted`.
  Reader(Core& core, RevisionWindow window, const std::vector<Change>& uncommitted);

  static Pick PickVersion(const KeyEntry& entry, const Version& version, bool values);
  // `displace` lets the record push others out of the cache; a long scan should not.
  Result<Record> Fetch(Pick pick, bool displace);
  Result<std::int64_t> CountInIndex(const KeyRange& range, Revision at);
  absl::Status Spend(std::size_t bytes);
  // Walks one slice of `rest` under the lock, takes that off `rest`, and says if more is left.
  Result<bool> WalkSlice(KeyRange& rest, Direction direction, KeyIndex::Skip skip,
                         KeyIndex::Visit visit);
  // The first of them in order, up to kFewChanges. Nothing, if reading the log is quicker.
  std::optional<std::vector<ChangeId>> FindFewChanges(const ChangeScan& scan);

  Core& core_;
  const Patience patience_;
  RevisionWindow window_;
  const std::vector<Change>* uncommitted_ = nullptr;
  std::size_t spent_bytes_ = 0;
};

}  // namespace watchkv::store
