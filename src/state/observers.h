#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "disk/database.h"
#include "match/matcher.h"
#include "state/effects.h"
#include "store/reader.h"

namespace watchkv::state {

// The durable observers, and the keys that are dirty for each.
class Observers {
 public:
  static constexpr std::size_t kMaxObservers = 1024;

  // The command that is being applied, and when its entry was proposed.
  struct Moment {
    Ticket ticket;
    std::int64_t unix_ms;
  };

  Observers(disk::Batch& batch, std::vector<Notice>& notices) : batch_(batch), notices_(notices) {}

  absl::Status Load(const disk::Database& database);
  // Gives the notices that would have led to the state of now.
  void Announce();

  absl::Status Create(const internal::Observer& row, store::Reader& reader, Moment now);
  absl::Status Delete(const std::string& name);

  // Marks a revision's keys for every observer that selects them, except their author.
  void Mark(std::span<const store::Change> changes, Moment now);

  // About how much memory the dirty keys take, here and in the work queues. Safe from any thread.
  std::uint64_t bytes() const { return bytes_; }

  bool Has(std::uint64_t observer) const { return observers_.contains(observer); }
  // These two are safe from any thread. An id of 0 is no observer's.
  std::uint64_t IdOf(const std::string& name) const;
  bool IsAbsentOr(std::uint64_t id, absl::FunctionRef<bool(const match::Selection&)> test) const;

  // Nobody has used the claim's generation.
  bool IsCurrent(const v1::Claim& claim) const;
  // Uses up a current claim's generation. The key stays dirty if it changed after it was read.
  void Acknowledge(const v1::Claim& claim, Moment now);

 private:
  struct DirtyKey {
    Dirtiness dirtiness;
    // Rows are numbered as they come and mostly go in that order, which RocksDB does far more
    // cheaply than rows in key order.
    std::uint64_t row = 0;
  };

  struct Observer : match::Subscriber {
    internal::Observer row;
    absl::flat_hash_map<std::string, DirtyKey> dirty;
    std::uint64_t last_row = 0;
  };

  Result<Observer*> Remember(const internal::Observer& row);
  void Mark(Observer& observer, std::string_view key, store::Revision revision, Moment now);
  void Save(const Observer& observer, const std::string& key, const DirtyKey& dirty);

  disk::Batch& batch_;
  std::vector<Notice>& notices_;
  // Held to add or remove an observer, and by other threads.
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Observer> observers_;
  match::Matcher matcher_;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace watchkv::state
