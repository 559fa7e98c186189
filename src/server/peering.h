#pragma once

#include "node/node.h"
#include "server/addresses.h"
#include "server/security.h"

namespace watchkv::server {

// What the flags say of this member's place in a cluster, and the ports that go with that.
class Peering {
 public:
  Peering(const Config& config, Addresses& addresses, Security& security)
      : config_(config), addresses_(addresses), security_(security) {}

  // Takes the peer ports, if any are asked for, and puts the real one in place of each 0.
  absl::Status Listen();
  // For a data folder that is new. May ask the other members.
  Result<node::Founding> Found();

  replication::Consensus::Options ConsensusOptions() const;
  Result<node::Node::Options> NodeOptions(const replication::Membership& members);
  net::EventLoop& loop() { return loop_; }

 private:
  // Without a flag of their own, the peer URLs are what --initial-cluster says.
  bool urls_are_only_listed() const {
    return addresses_.advertised_to_peers.empty() && !config_.initial_cluster.empty();
  }

  const Config& config_;
  Addresses& addresses_;
  Security& security_;
  net::EventLoop loop_;
  std::vector<std::unique_ptr<net::LinkListener>> listeners_;
};

}  // namespace watchkv::server
