#pragma once

#include <memory>

#include "base/worker_pool.h"
#include "net/event_loop.h"

namespace watchkv::replication {

// Runs work that waits for the disk on a pool, and brings its result back to a loop.
class Errands {
 public:
  Errands(net::EventLoop& loop, WorkerPool& pool) : loop_(loop), pool_(pool) {}

  // `done` runs only if this object is still there, so `job` alone must own what it uses.
  template <typename Job, typename Done>
  void Run(Job job, Done done) {
    pool_.Submit([&loop = loop_, alive = std::weak_ptr(alive_), job = std::move(job),
                  done = std::move(done)]() mutable {
      loop.Post([alive, result = job(), done = std::move(done)]() mutable {
        if (!alive.expired()) done(std::move(result));
      });
    });
  }
  void Run(Task job) { pool_.Submit(std::move(job)); }

 private:
  net::EventLoop& loop_;
  WorkerPool& pool_;
  std::shared_ptr<char> alive_ = std::make_shared<char>();
};

}  // namespace watchkv::replication
