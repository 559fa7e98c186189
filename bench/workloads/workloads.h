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
  // Runs on each server in turn.
  Result (*run)(const Settings&) = nullptr;
  // In place of `run`, for what etcd lacks: gives watchkv's row, and then its baseline's.
  std::vector<Row> (*run_with_baseline)(const Settings&) = nullptr;
};

std::vector<Workload> WriteWorkloads();
std::vector<Workload> ReadWorkloads();
std::vector<Workload> ListingWorkloads();
std::vector<Workload> LeaseWorkloads();
std::vector<Workload> DeliveryWorkloads();
std::vector<Workload> BystanderWorkloads();
std::vector<Workload> RestartWorkloads();
std::vector<Workload> LatestWorkloads();
std::vector<Workload> SyncWorkloads();
std::vector<Workload> ObserverWorkloads();
std::vector<Workload> FailoverWorkloads();

inline std::vector<Workload> AllWorkloads() {
  std::vector<Workload> all;
  for (const auto& family :
       {WriteWorkloads(), ReadWorkloads(), ListingWorkloads(), LeaseWorkloads(),
        DeliveryWorkloads(), BystanderWorkloads(), RestartWorkloads(), LatestWorkloads(),
        SyncWorkloads(), ObserverWorkloads(), FailoverWorkloads()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

}  // namespace watchkv::bench
