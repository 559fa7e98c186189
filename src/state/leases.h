#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <atomic>
#include <mutex>
#include <span>

#include "disk/database.h"
#include "state/effects.h"
#include "state/key_set.h"
#include "store/reader.h"

namespace watchkv::state {

// Which leases exist, and their keys. When they run out is the keeper's to say.
//
// Renewals are not written down, so a new term has to give each lease its whole TTL again. To keep
// that from happening over and over, it also fixes an expiry, by a clock that is in the log. Only
// the next renewal takes the expiry away.
class Leases {
 public:
  Leases(disk::Batch& batch, std::vector<Notice>& notices) : batch_(batch), notices_(notices) {}

  absl::Status Load(const disk::Database& database, store::Reader& reader);
  // Gives the notices that would have led to the state of now.
  void Announce();

  bool Has(std::int64_t lease) const { return leases_.contains(lease); }
  absl::Status Grant(const internal::Lease& row, Ticket ticket);
  // The caller deletes its keys.
  absl::Status End(const internal::EndLease& command);

  void BeginTerm();
  void Age(std::int64_t elapsed_ms);
  absl::Status Renew(std::int64_t lease);

  // Follows a revision's keys into and out of leases.
  void Track(std::span<const store::Change> changes);
  // In order. Safe from any thread.
  std::vector<std::string> KeysOf(std::int64_t lease) const;
  // Whether `keys` has all of this lease's keys, or of every lease's. Safe from any thread.
  bool KeysLieIn(const KeySet& keys, std::optional<std::int64_t> lease) const;
  // About how much memory the leases and their lists of keys take. Safe from any thread.
  std::uint64_t bytes() const { return bytes_; }

 private:
  struct Terms {
    std::int64_t ttl_seconds;
    std::int64_t expiry_ms;
    Ticket grant;
  };

  void AddKey(std::int64_t lease, std::string_view key);
  void Save(std::int64_t lease, const Terms& terms);

  disk::Batch& batch_;
  std::vector<Notice>& notices_;
  absl::btree_map<std::int64_t, Terms> leases_;
  internal::LeaseClock clock_;
  std::atomic<std::uint64_t> bytes_ = 0;
  mutable std::mutex keys_mutex_;
  absl::btree_set<std::pair<std::int64_t, std::string>> keys_;
};

// The row's key in the state table.
std::string RowKeyOfLease(std::int64_t lease);

}  // namespace watchkv::state
