#pragma once

#include "node/node.h"

namespace watchkv::node {

// One network thread's way to the node. It hands over a turn's writes together, and its reads.
// Callbacks run on this loop.
class Proposer {
 public:
  Proposer(Node& node, net::EventLoop& loop) : node_(node), loop_(loop) {}

  // From now on, its commands are the decisions of this term's leader. See Bundle.
  void ActForTerm(replication::Term term);

  // `done` gets a reply only once the write is synced, and visible on this member.
  void Propose(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
               std::string_view trailer = {});
  // The same, even under overload. For the few commands that nobody would repeat, or that let
  // others go on.
  void Insist(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
              std::string_view trailer = {});

  void AwaitFresh(OnFresh done);

 private:
  void HandOver();

  Node& node_;
  net::EventLoop& loop_;
  replication::Term only_in_term_ = 0;
  Bundle gathered_;
  std::vector<OnFresh> readers_;
};

}  // namespace watchkv::node
