#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <list>

#include "net/event_loop.h"
#include "state/effects.h"

namespace watchkv::observe {

// A dirty key, as handed to a worker.
struct Assignment {
  std::uint64_t observer;
  std::string key;
  state::Dirtiness dirtiness;
  std::uint64_t serial;
};

// A worker, as the queue sees it. The callbacks must not call the queue.
struct WorkerLink {
  std::uint64_t id;
  // The most claims that it holds at once.
  std::size_t batch;
  std::chrono::milliseconds claim_timeout;
  // Called once with nothing, when it has joined.
  absl::AnyInvocable<void(std::vector<Assignment>)> assign;
  // The worker has been dropped.
  absl::AnyInvocable<void(absl::Status)> dismiss;
};

// Shares one durable observer's dirty keys among its workers. All of this is only a hint about
// who should do what: the state machine alone decides what commits. For its loop's thread only.
class WorkQueue {
 public:
  WorkQueue(net::EventLoop& loop, internal::Observer observer);

  const std::string& name() const { return observer_.request().name(); }

  void Mark(std::string key, const state::Dirtiness& dirtiness);
  void Clean(std::string_view key);

  void Join(WorkerLink link);
  void Leave(std::uint64_t worker);
  // Only when the queue is about to go.
  void DismissAll(const absl::Status& why);
  // The claim's completion has arrived. Its worker can be given more while that is being synced.
  void BeginCommit(const v1::Claim& claim);
  // The claim came to nothing. An empty error means a failed comparison.
  void Retry(const v1::Claim& claim, const std::string& error);

  // Hands out what is ready. Call it after a round of Mark and Clean.
  void Assign();

  v1::ListObserversResponse::Observer Describe() const;

 private:
  struct Item;
  using Items = std::list<Item>;
  struct Item {
    std::string key;
    state::Dirtiness dirtiness;
    // The list that it is in: ready_, resting_, committing_ or a worker's claims.
    Items* home;
    // When its claim runs out, or its rest ends.
    net::Clock::time_point due;
    std::uint64_t serial = 0;
    std::uint32_t attempts = 0;
    // A worker that asks for one key at a time gets the next only after the commit.
    bool alone = false;
  };
  struct Worker {
    Worker(net::EventLoop& loop, WorkerLink joined) : link(std::move(joined)), lapse(loop) {}
    std::size_t room() const { return link.batch - claims.size(); }

    WorkerLink link;
    // Oldest first.
    Items claims;
    net::Timer lapse;
  };

  // Nothing if the claim has lapsed; the key may be another worker's by now.
  std::optional<Items::iterator> Find(const v1::Claim& claim);
  void Move(Items::iterator item, Items& to);
  void Rest(Items::iterator item, const std::string& error);
  void WakeRested();
  void Give(Worker& worker, std::size_t count);
  void CheckClaims(Worker& worker);

  net::EventLoop& loop_;
  const internal::Observer observer_;
  Items ready_;
  Items resting_;
  Items committing_;
  absl::flat_hash_map<std::string_view, Items::iterator> items_;
  absl::btree_set<std::pair<net::Clock::time_point, std::string_view>> rest_ends_;
  net::Timer next_rest_end_;
  // How many keys have been dirty since each time.
  absl::btree_map<std::int64_t, std::size_t> ages_;
  absl::btree_map<std::string_view, v1::ListObserversResponse::FailingKey> failing_;
  // The next to be served is first.
  std::list<Worker> workers_;
  std::uint64_t next_serial_;
};

}  // namespace watchkv::observe
