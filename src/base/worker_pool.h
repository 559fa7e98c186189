#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "base/thread.h"

namespace watchkv {

// Runs jobs that may wait for the disk, oldest first. Its callers bound the queue: each has
// few jobs here, and a job that is no longer wanted returns at once.
class WorkerPool {
 public:
  WorkerPool(const char* name, unsigned threads);
  // Waits for running jobs and drops the rest.
  ~WorkerPool();

  void Submit(Task job);
  // Pause returns once no job is running, and none starts until Resume.
  void Pause();
  void Resume();

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> jobs_;
  std::condition_variable idle_;
  unsigned running_ = 0;
  bool paused_ = false;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace watchkv
