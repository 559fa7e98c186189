#pragma once

#include <string_view>
#include <vector>

#include "bench/result.h"
#include "bench/trial.h"

namespace watchkv::bench {

// To add one, write its function and list it in its family, or in a new file beside these.
struct Workload {
  std::string_view name;
  // For --help, in lines of at most 80 characters.
  std::string_view description;
  Result (*run)(const Settings&);
};

std::vector<Workload> WriteWorkloads();
std::vector<Workload> ReadWorkloads();
std::vector<Workload> DeliveryWorkloads();
std::vector<Workload> BystanderWorkloads();
std::vector<Workload> RestartWorkloads();

inline std::vector<Workload> AllWorkloads() {
  std::vector<Workload> all;
  for (const auto& family : {WriteWorkloads(), ReadWorkloads(), DeliveryWorkloads(),
                             BystanderWorkloads(), RestartWorkloads()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

}  // namespace watchkv::bench
