#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <thread>

#include "bench/floor.h"
#include "bench/options.h"
#include "bench/table.h"

namespace watchkv::bench {
namespace {

void PrintFloor(std::string_view step, const Histogram& times) {
  fmt::print("Floor: {} takes {} (p99 {})\n", step, FormatSeconds(times.Quantile(0.5)),
             FormatSeconds(times.Quantile(0.99)));
}

void PrintConditions(const std::vector<Settings>& servers) {
  for (const Settings& server : servers) fmt::print("{}\n", server.program.Version(server.scratch));
  const Settings& settings = servers.front();
  fmt::print("{} cores, --duration {} --scale {} --seed {}\n", std::thread::hardware_concurrency(),
             Seconds(settings.duration), settings.scale, settings.seed);
  PrintFloor("an append with fdatasync", TimeSyncedAppends(settings.scratch));
  PrintFloor("a loopback round trip", TimeLoopbackRoundTrips());
  fmt::print("\n");
}

// The usual soft limit is 1,024.
void AllowAllDescriptors() {
  rlimit files{};
  CheckSystem(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
  files.rlim_cur = files.rlim_max;
  CheckSystem(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

void AddRows(const Workload& workload, Settings settings, std::vector<Row>& rows) {
  const bool etcd = settings.program.kind == Program::kEtcd;
  if (etcd && !workload.RunsOnEtcd()) return;
  if (workload.run) {
    rows.push_back({settings.program.name(), workload.run(settings)});
  } else if (workload.run_with_baseline) {
    rows = workload.run_with_baseline(settings);
  } else {
    if (!etcd) rows.push_back({kLargeRow, workload.run_at_sizes(settings)});
    settings.scale /= 10;
    rows.push_back({etcd ? settings.program.name() : kSmallRow, workload.run_at_sizes(settings)});
  }
}

// Returns whether every workload passed its checks. One that fails does not stop the others.
bool Run(const Options& options) {
  PrintConditions(options.servers);
  PrintHeading();
  bool passed = true;
  for (const auto& [workload, wide] : options.workloads) {
    std::vector<Row> rows;
    for (Settings server : options.servers) {
      if (wide) server.duration /= 5;
      try {
        AddRows(workload, server, rows);
      } catch (const std::exception& error) {
        FailIfInterrupted();
        fmt::print(stderr, "FAILED: {} on {}: {}\n", workload.name, server.program.name(),
                   error.what());
        passed = false;
      }
    }
    PrintWorkload(workload.name, rows);
  }
  return passed;
}

}  // namespace
}  // namespace watchkv::bench

int main(int argc, char** argv) {
  namespace bench = watchkv::bench;
  try {
    const auto parsed = bench::ParseOptions(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    bench::CatchStopSignals();
    bench::AllowAllDescriptors();
    return bench::Run(std::get<bench::Options>(parsed)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "watchkv-bench: %s\n", error.what());
    return bench::StopSignal() == 0 ? 1 : 128 + bench::StopSignal();
  }
}
