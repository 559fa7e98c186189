#pragma once

#include <deque>
#include <map>

#include "observe/lease_keeper.h"
#include "observe/session_monitor.h"
#include "observe/work_queue.h"

namespace watchkv::observe {

// The side of leases, sync sessions and durable observers that needs clocks and connections. There
// is one to a server, on one loop: other threads post to that loop. Apart from the roll, it is
// empty unless this member leads.
class Coordinator {
 public:
  Coordinator(net::EventLoop& loop, node::Node& node)
      : loop_(loop),
        roll_(node),
        sessions_(loop, node, roll_),
        leases_(loop, node),
        next_slice_(loop) {}

  // These five are safe from any thread.
  net::EventLoop& loop() { return loop_; }
  // Runs `job` with this, on its loop.
  template <typename Job>
  void Post(Job job) {
    loop_.Post([this, job = std::move(job)]() mutable { job(*this); });
  }
  void Notify(std::vector<state::Notice> notices);
  // `state` is the notices that would have led to the state of now.
  void Lead(replication::Term term, std::vector<state::Notice> state);
  void Resign();

  // Zero unless this member leads.
  replication::Term term() const { return term_; }
  SessionRoll& roll() { return roll_; }
  SessionMonitor& sessions() { return sessions_; }
  LeaseKeeper& leases() { return leases_; }

  // These take their turn behind the notices so far, so that they see what those did.
  // Join dismisses the worker with kNoObserver if there is none by that name.
  void Join(const std::string& name, WorkerLink link);
  void Leave(const std::string& name, std::uint64_t worker);
  void BeginCommit(v1::CompleteRequest request);
  void Retry(const v1::Claim& claim, const std::string& error);
  void DescribeObservers(absl::AnyInvocable<void(v1::ListObserversResponse)> done);

 private:
  void Take(std::vector<state::Notice> notices);
  void InTurn(Task task);
  void AssignAtEndOfTurn();
  void RunSlice();
  void Handle(state::Notice& notice);
  void On(state::ObserverCreated& notice);
  void On(const state::ObserverDeleted& notice);
  void On(state::KeyMarked& notice);
  void On(const state::KeyCleaned& notice);
  void On(const state::LeaseGranted& notice) { leases_.On(notice); }
  void On(const state::LeaseEnded& notice) { leases_.On(notice); }
  template <typename SessionNotice>
  void On(const SessionNotice& notice) {
    sessions_.On(notice);
  }

  net::EventLoop& loop_;
  replication::Term term_ = 0;
  SessionRoll roll_;
  SessionMonitor sessions_;
  LeaseKeeper leases_;
  // A backfill gives a million notices at once, which must not stop the loop for a second.
  std::deque<std::variant<state::Notice, Task>> backlog_;
  net::Timer next_slice_;
  bool assigning_ = false;
  std::map<std::uint64_t, WorkQueue> queues_;
  std::map<std::string, WorkQueue*> by_name_;
};

}  // namespace watchkv::observe
