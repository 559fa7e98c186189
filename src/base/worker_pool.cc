#include "base/worker_pool.h"

namespace watchkv {

WorkerPool::WorkerPool(const char* name, unsigned threads) {
  for (unsigned i = 0; i < threads; ++i) threads_.push_back(StartThread(name, [this] { Work(); }));
}

WorkerPool::~WorkerPool() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void WorkerPool::Submit(Task job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wake_.notify_one();
}

void WorkerPool::Pause() {
  std::unique_lock lock(mutex_);
  paused_ = true;
  idle_.wait(lock, [this] { return running_ == 0; });
}

void WorkerPool::Resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  wake_.notify_all();
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || (!paused_ && !jobs_.empty()); });
    if (stopping_) return;
    Task job = std::move(jobs_.front());
    jobs_.pop_front();
    ++running_;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    if (--running_ == 0 && paused_) idle_.notify_all();
  }
}

}  // namespace watchkv
