#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

Result MeasureRestart(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 256);
  Fill(trial);
  trial.server.process().Stop();

  const auto start = Clock::now();
  trial.server.Start();
  Gets(trial, {.in_flight = 1, .connections = 1}).Run(1);
  const double elapsed = Seconds(Clock::now() - start);
  const Result result{.server_cpu_per_operation = trial.server.process().CpuSeconds(),
                      .memory_bytes = trial.server.process().ResidentBytes(),
                      .extras = {{"time to first read", Extra::kSeconds, elapsed}}};
  ReadBack(trial);
  return result;
}

}  // namespace

std::vector<Workload> RestartWorkloads() {
  return {{"restart",
           "Puts 1,000,000 keys of 256 B, stops the server with SIGTERM and starts it again,\n"
           "with its files in the page cache. Time, CPU and memory are as of the first get.",
           MeasureRestart}};
}

}  // namespace watchkv::bench
