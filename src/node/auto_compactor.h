#pragma once

#include <chrono>
#include <deque>

#include "node/proposer.h"

namespace watchkv::node {

// Proposes compactions on etcd's schedule. Make it before its loop runs.
class AutoCompactor {
 public:
  // How much history to keep. With both zero, all of it.
  struct Retention {
    std::chrono::milliseconds period;
    store::Revision revisions;
  };

  AutoCompactor(net::EventLoop& loop, Node& node, const store::Store& store, Retention retention);

 private:
  void CompactByAge();
  void CompactByCount();
  void Compact(store::Revision revision);

  const Node& node_;
  Proposer proposer_;
  const store::Store& store_;
  const Retention retention_;
  net::Timer timer_;
  // The store's revision at times past, oldest first.
  std::deque<std::pair<net::Clock::time_point, store::Revision>> samples_;
  net::Clock::time_point next_compaction_;
};

}  // namespace watchkv::node
