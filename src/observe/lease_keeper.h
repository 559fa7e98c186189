#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <chrono>

#include "node/proposer.h"
#include "state/effects.h"

namespace watchkv::observe {

// A leader's clocks of the leases: it takes renewals, and proposes the end of a lease that has had
// none. For its loop's thread only.
class LeaseKeeper {
 public:
  struct Standing {
    std::int64_t ttl_seconds;
    std::int64_t remaining_seconds;
  };
  struct Tally {
    std::uint64_t granted = 0;
    std::uint64_t ended = 0;
    std::uint64_t expired = 0;
  };
  // Told the TTL, or zero if the lease is gone.
  using OnRenewed = absl::AnyInvocable<void(Result<std::int64_t>)>;

  LeaseKeeper(net::EventLoop& loop, node::Node& node)
      : node_(node), proposer_(node, loop), next_expiry_(loop), next_aging_(loop) {}

  void Lead(replication::Term term) { proposer_.ActForTerm(term); }
  void Resign();

  void On(const state::LeaseGranted& notice);
  void On(const state::LeaseEnded& notice);

  // Usually calls back at once. The first renewal in a new term has to be written.
  void Renew(std::int64_t lease, OnRenewed done);
  std::optional<Standing> Find(std::int64_t lease) const;
  // The first to expire comes first.
  std::vector<std::int64_t> List() const;
  std::size_t size() const { return leases_.size(); }
  const Tally& tally() const { return tally_; }

 private:
  // Milliseconds, because the longest lease does not fit the clock's nanoseconds.
  using Time = std::chrono::time_point<net::Clock, std::chrono::milliseconds>;

  struct Lease {
    std::int64_t ttl_seconds;
    state::Ticket grant;
    Time deadline;
    // Its place in queue_, which a renewal does not bother to move.
    Time queued_for;
    // The log has an expiry for it.
    bool inherited = false;
    bool expiring = false;
  };

  static Time Now() { return std::chrono::floor<std::chrono::milliseconds>(net::Clock::now()); }
  static Time After(std::chrono::milliseconds delay);

  void Enqueue(std::int64_t id, Lease& lease);
  void ExpireSome();
  void ConfirmThenExpire();
  void Expire(std::int64_t id, Lease& lease);
  void Disinherit(Lease& lease);
  void AgeLater();

  const node::Node& node_;
  node::Proposer proposer_;
  absl::flat_hash_map<std::int64_t, Lease> leases_;
  absl::btree_set<std::pair<Time, std::int64_t>> queue_;
  Tally tally_;
  std::size_t inherited_ = 0;
  // Proposed, and not yet applied.
  std::size_t expiring_ = 0;
  // This member still led at that time, and has since had a moment to take the renewals that were
  // waiting. Only leases that ran out before then are ended.
  Time confirmed_until_;
  bool confirming_ = false;
  net::Timer next_expiry_;
  net::Timer next_aging_;
};

}  // namespace watchkv::observe
