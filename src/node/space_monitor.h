#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/proposer.h"

namespace watchkv::node {

// The command that raises or clears this member's NOSPACE alarm, encoded.
std::string NoSpaceAlarm(const Replica& replica, bool automatic);

// Those in the store, and NOSPACE while the disk is too full even to log that.
std::vector<internal::Alarm> ActiveAlarms(const Replica& replica);

// Raises NOSPACE while the disk, or the memory that the index can have, is nearly used up, and
// clears it when there is room again. Make it before its loop runs.
class SpaceMonitor {
 public:
  SpaceMonitor(net::EventLoop& loop, Node& node, Replica& replica, std::size_t cache_bytes);

 private:
  void Check();
  void Propose(internal::Command::KindCase kind, const std::string& alarm);
  // What is short, if anything. `margin` above 1 asks for more room.
  std::optional<std::string> Shortage(double margin) const;

  Proposer proposer_;
  const Node& node_;
  Replica& replica_;
  const std::uint64_t most_index_bytes_;
  net::Timer timer_;
  bool proposing_ = false;
};

}  // namespace watchkv::node
