#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>

namespace watchkv {

// A count that one thread adds to, at the cost of a plain addition, and that any thread may read.
class Counter {
 public:
  void Add(std::uint64_t more = 1) { value_.store(value() + more, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

// Durations, in buckets that double. For one writing thread, like Counter.
struct Histogram {
  // With this start, the bounds from 1 ms up are those of etcd's disk metrics.
  static constexpr std::chrono::nanoseconds kFirstBound = std::chrono::microseconds(125);
  static constexpr std::size_t kBounds = 17;

  void Add(std::chrono::nanoseconds duration) {
    const std::uint64_t steps = (duration - std::chrono::nanoseconds(1)) / kFirstBound;
    buckets[std::min<std::size_t>(std::bit_width(steps), kBounds)].Add();
    nanoseconds.Add(duration.count());
  }

  // The last is for what is beyond every bound.
  std::array<Counter, kBounds + 1> buckets;
  Counter nanoseconds;
};

}  // namespace watchkv
