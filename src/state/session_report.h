#pragma once

#include <cstddef>

#include "state/machine.h"
#include "state/viewer.h"
#include "watchkv/v1/inspect.pb.h"

namespace watchkv::state {

// Says which sync sessions hold which writers. For the machine's thread.
class SessionReport {
 public:
  // Costs a step for each session and each waiting writer, however many changes are held.
  static v1::SessionsResponse Make(const Machine& machine, const Viewer& viewer, std::size_t limit);

 private:
  struct Row;

  // How many writers wait for each key, be it behind other writers.
  static absl::btree_map<std::string_view, std::uint64_t> CountWaiters(const Waiters& waiters);
  static void Describe(Row& row, const Viewer& viewer, v1::SessionsResponse::Session& shown);
};

}  // namespace watchkv::state
