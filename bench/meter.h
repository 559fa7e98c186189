#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bench/result.h"
#include "bench/server.h"
#include "bench/system.h"

namespace watchkv::bench {

// Counts durations in fixed memory, to within 0.4%.
class Histogram {
 public:
  Histogram();

  void Add(Clock::duration time);
  bool empty() const { return total_ == 0; }
  // In seconds. Fails if nothing was added.
  double Quantile(double share) const;

 private:
  std::vector<std::uint64_t> counts_;
  std::uint64_t total_ = 0;
};

// Measures a stretch of a workload.
class Meter {
 public:
  // Forgets all that came before, such as the warm-up.
  void Start(const Server& server);
  void AddOperations(std::int64_t count) { operations_ += count; }
  void AddLatency(Clock::duration time) { latencies_.Add(time); }
  // Leaves the time and the CPU that `step` takes out of the stretch.
  void Exclude(const Server& server, const std::function<void()>& step);
  std::int64_t operations() const { return operations_; }
  double longest() const { return latencies_.Quantile(1); }
  bool empty() const { return operations_ == 0 || latencies_.empty(); }
  Result Read(const Server& server) const;

 private:
  Clock::time_point start_;
  double server_cpu_at_start_ = 0;
  double client_cpu_at_start_ = 0;
  std::int64_t operations_ = 0;
  Histogram latencies_;
};

}  // namespace watchkv::bench
