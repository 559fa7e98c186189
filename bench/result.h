#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace watchkv::bench {

// A figure that only some workloads have. Less is better, except for a share or a count.
struct Extra {
  enum Unit { kSeconds, kBytes, kShare, kCount };

  std::string label;
  Unit unit;
  double value;
};

// What one workload measured on one server. Times are in seconds.
struct Result {
  std::optional<double> per_second;
  std::optional<double> p50;
  std::optional<double> p99;
  std::optional<double> server_cpu_per_operation;
  std::optional<double> client_cpu_per_operation;
  std::optional<double> memory_bytes;
  std::vector<Extra> extras;
};

struct Row {
  // The server, or what sets the run apart from its baseline. At most 8 characters.
  std::string_view label;
  Result result;
};

}  // namespace watchkv::bench
