#pragma once

#include <absl/container/btree_set.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/thread.h"

namespace watchkv::net {

using Clock = std::chrono::steady_clock;

class Timer;

// One network thread. A connection, its calls and its watchers stay on one loop and need no
// locks; other threads reach them through Post.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Returns after Stop.
  void Run();

  // These two are safe from any thread. Posted tasks run in order.
  void Post(Task task);
  void Stop();

  // Runs `task` once the work in hand is done and before the loop sleeps. This is how many
  // replies become one socket write, and many requests one hand-over.
  void AtEndOfTurn(Task task) { end_of_turn_.push_back(std::move(task)); }

  // Has the loop look for work for that long, rather than sleep. For when something is about to
  // come from another thread: waking a core takes about as long as syncing a fast disk.
  void StayAwakeFor(Clock::duration time) { awake_until_ = Clock::now() + time; }

  // Defined in net/io.h, for this room only.
  struct Io;
  Io& io() { return *io_; }

 private:
  friend class Timer;

  // False after Stop.
  bool RunOne();
  void RunPosted();
  void FireTimers();
  void ArmForFirstTimer();

  absl::btree_set<std::pair<Clock::time_point, Timer*>> timers_;
  Clock::time_point armed_for_ = Clock::time_point::max();
  std::optional<Clock::time_point> awake_until_;
  std::unique_ptr<Io> io_;
  std::vector<Task> end_of_turn_;
  std::mutex posted_mutex_;
  std::vector<Task> posted_;
};

// Runs a task once, later, unless it is cancelled or destroyed first. For its loop's thread only.
class Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { Cancel(); }

  // Replaces any earlier task.
  void Start(Clock::duration delay, Task task);
  void Cancel();
  bool running() const { return due_.has_value(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  std::optional<Clock::time_point> due_;
  Task task_;
};

}  // namespace watchkv::net
