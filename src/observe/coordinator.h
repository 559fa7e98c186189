#pragma once

#include <map>

#include "observe/session_monitor.h"
#include "observe/work_queue.h"

namespace watchkv::observe {

// The side of sync sessions and durable observers that needs clocks and connections. There is one
// to a server, on one loop: other threads post to that loop.
class Coordinator {
 public:
  Coordinator(net::EventLoop& loop, node::Node& node) : loop_(loop), sessions_(loop, node) {}

  // These two are safe from any thread.
  net::EventLoop& loop() { return loop_; }
  void Notify(std::vector<state::Notice> notices);

  SessionMonitor& sessions() { return sessions_; }

  // Dismisses the worker with kNoObserver if there is none by that name.
  void Join(const std::string& name, WorkerLink link);
  void Leave(const std::string& name, std::uint64_t worker);
  void Retry(const v1::Claim& claim, const std::string& error);
  v1::ListObserversResponse DescribeObservers() const;

 private:
  void On(state::ObserverCreated& notice);
  void On(const state::ObserverDeleted& notice);
  void On(state::KeyMarked& notice);
  void On(const state::KeyCleaned& notice);
  template <typename SessionNotice>
  void On(const SessionNotice& notice) {
    sessions_.On(notice);
  }

  net::EventLoop& loop_;
  SessionMonitor sessions_;
  std::map<std::uint64_t, WorkQueue> queues_;
  std::map<std::string, WorkQueue*> by_name_;
};

}  // namespace watchkv::observe
