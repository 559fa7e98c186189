#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "base/thread.h"

namespace watchkv {

// Runs jobs that may wait for the disk, oldest first. Each open call has at most a few jobs
// here, which is what bounds the queue.
class WorkerPool {
 public:
  WorkerPool(const char* name, unsigned threads);
  // Waits for running jobs and drops the rest.
  ~WorkerPool();

  void Submit(Task job);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> jobs_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace watchkv
