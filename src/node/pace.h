#pragma once

#include <atomic>
#include <optional>

#include "net/event_loop.h"

namespace watchkv::node {

// Says when a thread had better not go to sleep. Waking a core takes about as long as syncing a
// fast disk, so for writes that come one at a time it is much of the delay. Where commits are slow
// or writes are few, nothing stays awake.
class Pace {
 public:
  static constexpr std::chrono::microseconds kQuickCommit{300};
  static constexpr std::chrono::microseconds kShortPause{150};

  // One write, and a sync watcher's acknowledgement of it or of the one before.
  static constexpr std::uint64_t kFewWrites = 2;

  // From any thread.
  bool commits_are_quick() const { return quick_.load(std::memory_order_relaxed); }

  // These two are for the node's thread, around a write. End says whether another is likely to
  // follow within kShortPause.
  void Begin() {
    if (!began_) began_ = net::Clock::now();
  }
  bool End(bool alone) {
    if (!began_) return false;
    const net::Clock::time_point began = *std::exchange(began_, std::nullopt);
    const bool back_to_back = began - std::exchange(ended_, net::Clock::now()) < kShortPause;
    // In a cluster, the time goes in waiting for the others.
    quick_.store(alone && ended_ - began < kQuickCommit, std::memory_order_relaxed);
    return back_to_back && commits_are_quick();
  }

 private:
  std::atomic<bool> quick_ = false;
  std::optional<net::Clock::time_point> began_;
  net::Clock::time_point ended_;
};

}  // namespace watchkv::node
