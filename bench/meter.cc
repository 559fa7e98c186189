#include "bench/meter.h"

#include <bit>
#include <ctime>

namespace watchkv::bench {
namespace {

// A bucket is the top half of a positive float: its exponent and 7 bits of mantissa.
constexpr int kDroppedBits = 16;

double OwnCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

Histogram::Histogram() : counts_(1 << (31 - kDroppedBits)) {}

void Histogram::Add(Clock::duration time) {
  ++counts_[std::bit_cast<std::uint32_t>(static_cast<float>(Seconds(time))) >> kDroppedBits];
  ++total_;
}

double Histogram::Quantile(double share) const {
  if (total_ == 0) Fail("nothing finished in the time measured; raise --duration");
  const auto rank = static_cast<std::uint64_t>(share * static_cast<double>(total_ - 1));
  std::uint32_t bucket = 0;
  for (std::uint64_t seen = counts_[0]; seen <= rank;) seen += counts_[++bucket];
  return std::bit_cast<float>(bucket << kDroppedBits | 1U << (kDroppedBits - 1));
}

void Meter::Start(const Server& server) {
  latencies_ = Histogram();
  operations_ = 0;
  server_cpu_at_start_ = server.CpuSeconds();
  client_cpu_at_start_ = OwnCpuSeconds();
  start_ = Clock::now();
}

void Meter::Exclude(const Server& server, const std::function<void()>& step) {
  const auto paused = Clock::now();
  server_cpu_at_start_ -= server.CpuSeconds();
  client_cpu_at_start_ -= OwnCpuSeconds();
  step();
  server_cpu_at_start_ += server.CpuSeconds();
  client_cpu_at_start_ += OwnCpuSeconds();
  start_ += Clock::now() - paused;
}

Result Meter::Read(const Server& server) const {
  if (operations_ == 0) Fail("no operation finished in the time measured; raise --duration");
  const auto operations = static_cast<double>(operations_);
  return {.per_second = operations / Seconds(Clock::now() - start_),
          .p50 = latencies_.Quantile(0.5),
          .p99 = latencies_.Quantile(0.99),
          .server_cpu_per_operation = (server.CpuSeconds() - server_cpu_at_start_) / operations,
          .client_cpu_per_operation = (OwnCpuSeconds() - client_cpu_at_start_) / operations,
          .memory_bytes = server.PeakResidentBytes()};
}

}  // namespace watchkv::bench
