// Counting and listing the watchers of all hubs. Nothing is kept for this between times.
#pragma once

#include <absl/functional/any_invocable.h>

#include <cstdint>
#include <deque>

#include "watch/watcher.h"

namespace watchkv::watch {

class Hub;

struct Census {
  std::uint64_t& OfMode(const Watcher& watcher) {
    return watcher.session != 0 ? sync : watcher.latest ? latest : every;
  }
  std::uint64_t watchers() const { return every + latest + sync; }

  std::uint64_t every = 0;
  std::uint64_t latest = 0;
  std::uint64_t sync = 0;
  std::uint64_t behind = 0;
  Revision max_lag = 0;
  std::uint64_t streams = 0;
  // Sent so far.
  std::uint64_t events = 0;
};

// Is shown a watcher, on that one's thread, with the revision that it has everything up to and its
// hub's. Once it has returned false, it is shown only those that are behind.
using CensusVisitor = absl::AnyInvocable<bool(const Watcher&, Revision reached, Revision newest)>;
using OnCensus = absl::AnyInvocable<void(const Census&)>;

// These two are safe from any thread. They go to each hub's in turn, and `done` runs on the last.

// Leaves out `behind` and `max_lag`, and so costs nothing for each watcher.
void CountWatchers(std::deque<Hub>& hubs, OnCensus done);
// Takes about a millisecond of a thread at a time. A watcher that comes or goes meanwhile may be
// missed, but none is seen twice.
void TakeCensus(std::deque<Hub>& hubs, CensusVisitor visit, OnCensus done);

}  // namespace watchkv::watch
