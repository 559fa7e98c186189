#pragma once

#include <deque>

#include "api/router.h"

namespace watchkv::server {

// Notices that the node's thread is stuck, as on a disk that does not answer. That thread cannot
// say so itself, and the member would look healthy while its watches went silent.
// Make it before the first router's loop runs.
class StallWatch {
 public:
  StallWatch(node::Node& node, std::deque<api::Router>& routers);

 private:
  void Look();

  node::Node& node_;
  std::deque<api::Router>& routers_;
  net::Timer next_look_;
  std::uint64_t turns_ = 0;
  // Counted in looks, so that a pause of the whole process is no stall.
  replication::Milliseconds stuck_for_ = 0;
};

}  // namespace watchkv::server
