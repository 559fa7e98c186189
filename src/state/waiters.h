#pragma once

#include <absl/container/btree_set.h>

#include <map>
#include <optional>
#include <span>

#include "disk/database.h"
#include "match/matcher.h"
#include "state/effects.h"

namespace watchkv::state {

// The writes that wait for a hold to end, or for an earlier write that does.
//
// Each waits on one thing, and is looked at again only when that is out of the way. So a queue of
// writers on one key costs a constant for each acknowledgement, however long it is.
class Waiters {
 public:
  static constexpr std::size_t kMaxWaiters = 64 << 10;
  static constexpr std::size_t kMaxBytes = 64 << 20;
  // Each of these costs a step for every write that overlaps it.
  static constexpr std::size_t kMaxRanges = 1024;

  explicit Waiters(disk::Batch& batch) : batch_(batch) {}

  absl::Status Load(const disk::Database& database);

  bool empty() const { return waiters_.empty(); }
  bool HasRoomFor(const internal::Waiter& row) const;

  // The last waiter before `ticket` that would write in `footprint`.
  std::optional<Ticket> LastOverlapping(std::span<const KeyRange> footprint, Ticket ticket) const;
  void Add(internal::Waiter row);

  // Makes ready those that wait on this.
  void WakeFor(std::string_view held_key);
  void WakeFor(Ticket earlier);
  // Removes and returns the earliest that is ready. Those that wait on it go on waiting.
  std::optional<internal::Waiter> TakeReady();

 private:
  friend class SessionReport;

  // Its selection is the part of its footprint that is not single keys.
  struct Waiter : match::Subscriber {
    internal::Waiter row;
  };
  using KeyAndTicket = std::pair<std::string_view, Ticket>;

  void Remember(internal::Waiter row);

  disk::Batch& batch_;
  std::map<Ticket, Waiter> waiters_;
  std::size_t bytes_ = 0;
  // Footprints.
  absl::btree_set<KeyAndTicket> single_keys_;
  match::Matcher ranges_;
  std::size_t range_count_ = 0;
  // Blockers, each with a ticket that waits on it.
  absl::btree_set<KeyAndTicket> on_keys_;
  absl::btree_set<std::pair<Ticket, Ticket>> on_tickets_;
  absl::btree_set<Ticket> ready_;
};

}  // namespace watchkv::state
