#include "net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "net/io.h"

namespace watchkv::net {

EventLoop::EventLoop() : io_(std::make_unique<Io>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  const auto keep_running = boost::asio::make_work_guard(io_->context);
  std::vector<Task> tasks;
  while (RunOne()) {
    while (!end_of_turn_.empty()) {
      tasks.swap(end_of_turn_);
      for (Task& task : tasks) task();
      tasks.clear();
    }
  }
}

bool EventLoop::RunOne() {
  if (const auto until = std::exchange(awake_until_, std::nullopt)) {
    for (; Clock::now() < *until; std::this_thread::yield()) {
      if (io_->context.poll_one() != 0) return true;
    }
  }
  return io_->context.run_one() != 0;
}

void EventLoop::Stop() { io_->context.stop(); }

void EventLoop::Post(Task task) {
  std::unique_lock lock(posted_mutex_);
  posted_.push_back(std::move(task));
  if (posted_.size() > 1) return;
  lock.unlock();
  boost::asio::post(io_->context, [this] { RunPosted(); });
}

void EventLoop::RunPosted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(posted_mutex_);
    tasks.swap(posted_);
  }
  for (Task& task : tasks) task();
}

void EventLoop::ArmForFirstTimer() {
  if (timers_.empty() || timers_.begin()->first >= armed_for_) return;
  armed_for_ = timers_.begin()->first;
  io_->alarm.expires_at(armed_for_);
  io_->alarm.async_wait([this](const boost::system::error_code& error) {
    if (!error) FireTimers();
  });
}

void EventLoop::FireTimers() {
  const Clock::time_point now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Timer& timer = *timers_.begin()->second;
    Task task = std::move(timer.task_);
    timer.Cancel();
    task();
  }
  armed_for_ = Clock::time_point::max();
  ArmForFirstTimer();
}

void Timer::Start(Clock::duration delay, Task task) {
  Cancel();
  due_ = Clock::now() + delay;
  task_ = std::move(task);
  loop_.timers_.emplace(*due_, this);
  loop_.ArmForFirstTimer();
}

void Timer::Cancel() {
  if (!due_) return;
  loop_.timers_.erase({*due_, this});
  due_.reset();
}

}  // namespace watchkv::net
