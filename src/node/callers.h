#pragma once

#include <absl/container/flat_hash_map.h>

#include "node/bundle.h"
#include "node/write_stats.h"
#include "state/effects.h"

namespace watchkv::node {

// Those on this member whose commands have been committed, and not yet answered.
class Callers {
 public:
  explicit Callers(WriteStats& stats) : stats_(stats) {}

  // The bundle's commands have the tickets from `first` on.
  void Add(Bundle bundle, state::Ticket first);
  bool Has(state::Ticket ticket) const { return callers_.contains(ticket); }

  // An answer that nobody here waits for is dropped.
  void Answer(std::vector<state::Answer> answers);
  void FailAll(const absl::Status& why);
  // For a bundle that was never added.
  void Fail(Bundle bundle, const absl::Status& why);

 private:
  struct Caller {
    OnOutcome callback;
    net::EventLoop* loop;
  };
  using Outcomes = std::vector<std::pair<OnOutcome, Result<state::Reply>>>;

  void Deliver(net::EventLoop* loop, Outcomes outcomes);

  WriteStats& stats_;
  absl::flat_hash_map<state::Ticket, Caller> callers_;
};

}  // namespace watchkv::node
