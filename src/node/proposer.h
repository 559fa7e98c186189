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
    // These are small, and have deadlines: an overload must not stretch or cut a hold or a lease.
    constexpr std::size_t kSmallBytes = 256;
    const bool urgent = (kind == internal::Command::kAcknowledge && request.size() < kSmallBytes) ||
                        kind == internal::Command::kEndSession ||
                        kind == internal::Command::kRenew || kind == internal::Command::kEndLease;
    if (node_.overloaded() && !urgent) {
      node_.CountRefusal();
      return done(Refuse(Refusal::kTooManyRequests));
    }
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
