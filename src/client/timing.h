#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace watchkv::inline client {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline kNever = Deadline::max();

inline Deadline After(std::chrono::milliseconds timeout) {
  // The cap keeps milliseconds::max() from overflowing the clock.
  return Clock::now() + std::min<std::chrono::milliseconds>(timeout, std::chrono::years(1));
}

// Returns false if `stop` came first.
inline bool SleepUntil(Deadline deadline, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, deadline, [] { return false; });
  return !stop.stop_requested();
}

// Pauses that double up to a cap, short so that a restarted server is found soon.
class Backoff {
 public:
  // Returns false if the pause was cut short by `deadline` or `stop`.
  bool Pause(Deadline deadline, const std::stop_token& stop) {
    const bool slept = SleepUntil(std::min(deadline, After(pause_)), stop);
    pause_ = std::min(2 * pause_, kLongest);
    return slept && Clock::now() < deadline;
  }

 private:
  static constexpr std::chrono::milliseconds kLongest{500};

  std::chrono::milliseconds pause_{10};
};

}  // namespace watchkv::inline client
