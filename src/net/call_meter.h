#pragma once

#include <absl/status/status.h>

#include <utility>

#include "base/histogram.h"

namespace watchkv::net {

// What one loop has seen of one method.
struct MethodStats {
  static constexpr std::size_t kCodes = 17;

  Counter started;
  Counter messages_received;
  Counter bytes_received;
  Counter messages_sent;
  Counter bytes_sent;
  // By status code.
  std::array<Counter, kCodes> handled;
  Histogram durations;
};

// Counts one call, from Start to the first End.
class CallMeter {
 public:
  void Start(MethodStats& stats) {
    stats_ = &stats;
    stats.started.Add();
    started_ = std::chrono::steady_clock::now();
  }

  void Received(std::size_t bytes) {
    if (!stats_) return;
    stats_->messages_received.Add();
    stats_->bytes_received.Add(bytes);
  }

  void Sent(std::size_t bytes) {
    if (!stats_) return;
    stats_->messages_sent.Add();
    stats_->bytes_sent.Add(bytes);
  }

  void End(absl::StatusCode code) {
    if (!stats_) return;
    stats_->handled[static_cast<std::size_t>(code)].Add();
    std::exchange(stats_, nullptr)->durations.Add(std::chrono::steady_clock::now() - started_);
  }

 private:
  MethodStats* stats_ = nullptr;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace watchkv::net
