#pragma once

#include <initializer_list>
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
  // In place of `run`: runs on watchkv at the scale and at a tenth of it, so that a cost per item
  // that grows with the size shows.
  Result (*run_at_sizes)(const Settings&) = nullptr;
  // Whether `run_at_sizes` also runs on etcd, at the smaller size.
  bool etcd_too = false;

  bool RunsOnEtcd() const { return run != nullptr || etcd_too; }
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
std::vector<Workload> CrowdWorkloads();
std::vector<Workload> PayloadWorkloads();
std::vector<Workload> ClientWorkloads();
std::vector<Workload> CliWorkloads();
std::vector<Workload> LargeStoreWorkloads();
std::vector<Workload> HugeStoreWorkloads();
std::vector<Workload> LongRunWorkloads();

inline std::vector<Workload> Join(std::initializer_list<std::vector<Workload>> families) {
  std::vector<Workload> all;
  for (const auto& family : families) all.insert(all.end(), family.begin(), family.end());
  return all;
}

// Those that run when none is named.
inline std::vector<Workload> UsualWorkloads() {
  return Join({WriteWorkloads(), ReadWorkloads(), ListingWorkloads(), LeaseWorkloads(),
               DeliveryWorkloads(), BystanderWorkloads(), RestartWorkloads(), LatestWorkloads(),
               SyncWorkloads(), ObserverWorkloads(), FailoverWorkloads()});
}

// Those that the name `wide` stands for. They are many, so each gets a fifth of the duration.
inline std::vector<Workload> WideWorkloads() {
  return Join({
      // One family to a line.
      CrowdWorkloads(),
      PayloadWorkloads(),
      ClientWorkloads(),
      CliWorkloads(),
      LargeStoreWorkloads(),
  });
}

// Those that take minutes each, and so run only by their own names.
inline std::vector<Workload> LongWorkloads() {
  return Join({HugeStoreWorkloads(), LongRunWorkloads()});
}

}  // namespace watchkv::bench
