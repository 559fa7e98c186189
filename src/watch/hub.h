#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "match/hashed_matcher.h"
#include "net/lane.h"
#include "store/store.h"
#include "watch/census.h"
#include "watch/recent_changes.h"

namespace watchkv::watch {

// The subject, for the watchers of one network thread: it hears of each commit and tells those
// who select its keys. Each loop has its own, so matching needs no lock and never delays the
// writer. Apart from Notify, it is for its loop's thread only.
class Hub {
 public:
  // Commits beyond this that the loop has not got round to are dropped, and read from the store.
  static constexpr std::size_t kMaxInboxBytes = 64 << 20;

  // Every commit after now must be passed to Notify, in order.
  Hub(net::EventLoop& loop, store::Store& store, WorkerPool& readers);

  // From the writing thread.
  void Notify(std::shared_ptr<const store::ChangeBatch> batch);

  // Live watchers have been given everything up to here. It trails the store's by a moment.
  Revision revision() const { return recent_.revision(); }

 private:
  friend class CensusTaker;
  friend class Stream;

  static constexpr std::size_t kMaxBytesPerTurn = 16 << 20;
  static constexpr std::size_t kRemovalsPerTurn = 1024;

  // What one dispatch has found for one live watcher.
  struct Matches {
    Watcher* watcher;
    std::vector<const Change*> changes;
    std::size_t bytes = 0;
  };

  void Dispatch();
  void Match(const Change& change);
  void Deliver();
  // Each watcher gets its own copy of an event, and none is written or shed until the turn ends.
  // So past this, the rest wait for a later turn.
  bool has_sent_enough() const { return sent_this_turn_ >= kMaxBytesPerTurn; }
  void CountSent(std::size_t bytes);
  // Takes over a watcher whose stream is ending, since removing a million at once would hold up
  // the loop.
  void Abandon(std::unique_ptr<Watcher> watcher);
  void ClearAbandonedLater();
  void ClearAbandoned(std::size_t most);

  net::EventLoop& loop_;
  store::Store& store_;
  net::Lane reads_;
  std::size_t sent_this_turn_ = 0;

  std::mutex inbox_mutex_;
  std::vector<std::shared_ptr<const store::ChangeBatch>> inbox_;
  std::size_t inbox_bytes_ = 0;
  bool inbox_overflowed_ = false;

  // Only the modes and the events are kept up to date.
  Census census_;
  RecentChanges recent_;
  Revision compacted_;
  match::HashedMatcher matcher_;
  std::deque<std::unique_ptr<Watcher>> abandoned_;
  bool clearing_abandoned_ = false;
  // In order, so that a census can go on where it left off.
  absl::btree_set<Stream*> streams_;
  // To be pumped after the next dispatch.
  absl::flat_hash_set<Stream*> waiting_;
  std::vector<Matches> matches_;
  // To be taken out of the matcher once it is no longer being searched, and where each goes on.
  std::vector<std::pair<Watcher*, ChangeId>> leaving_;
};

}  // namespace watchkv::watch
