#pragma once

#include "node/node.h"

namespace watchkv::node {

// One network thread's way to the node. It hands over a turn's writes together.
class Proposer {
 public:
  Proposer(Node& node, net::EventLoop& loop) : node_(node), loop_(loop) {}

  // `done` runs on this loop: with a reply only once the write is synced and visible.
  void Propose(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
               std::string_view hold = {}) {
    // These release other writes, so refusing them would only prolong an overload.
    const bool urgent =
        kind == internal::Command::kAcknowledge || kind == internal::Command::kEndSession;
    if (node_.overloaded() && !urgent) return done(Refuse(Refusal::kTooManyRequests));
    if (gathered_.callbacks.empty()) {
      gathered_.loop = &loop_;
      loop_.AtEndOfTurn([this] { node_.Submit(std::exchange(gathered_, {})); });
    }
    state::AppendCommand(gathered_.commands, kind, request, hold);
    gathered_.callbacks.push_back(std::move(done));
  }

 private:
  Node& node_;
  net::EventLoop& loop_;
  Bundle gathered_;
};

}  // namespace watchkv::node
