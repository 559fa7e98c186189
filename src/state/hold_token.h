#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "store/change.h"

namespace watchkv::state {

// Names one change as it was delivered to one sync session.
struct HoldToken {
  static Result<HoldToken> Parse(std::string_view text);
  // A snapshot's keys are not held, but whoever handles them may have to write.
  static HoldToken ForSnapshot(std::uint64_t session) { return {session, {}}; }
  bool for_snapshot() const { return change == store::ChangeId(); }
  // Holds nothing and overtakes nothing: it only names a durable observer as a write's author.
  static HoldToken ForWorker(std::uint64_t observer) { return {observer, {0, 1}}; }
  bool for_worker() const { return change == store::ChangeId{0, 1}; }
  std::string ToString() const;

  std::uint64_t session = 0;
  store::ChangeId change;
};

}  // namespace watchkv::state
