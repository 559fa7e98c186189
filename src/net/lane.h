#pragma once

#include <deque>

#include "base/worker_pool.h"
#include "net/event_loop.h"

namespace watchkv::net {

// One loop's way to a pool. Only a few jobs are out at a time, or what they read would pile up,
// counted nowhere, whenever the loop is slower than the pool. For its loop's thread.
class Lane {
 public:
  // Runs on the pool, and returns what to do back on the loop.
  using Job = absl::AnyInvocable<Task()>;

  static constexpr std::size_t kMaxJobsOut = 32;

  Lane(EventLoop& loop, WorkerPool& pool) : loop_(loop), pool_(pool) {}

  void Submit(Job job);
  // Submitted, and not yet back.
  std::size_t size() const { return out_ + waiting_.size(); }

 private:
  void SendOut(Job job);

  EventLoop& loop_;
  WorkerPool& pool_;
  std::size_t out_ = 0;
  std::deque<Job> waiting_;
};

}  // namespace watchkv::net
