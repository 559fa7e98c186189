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
    // A bare acknowledgement releases other writes, so refusing it would prolong the overload.
    constexpr std::size_t kBareBytes = 256;
    const bool bare = kind == internal::Command::kAcknowledge && request.size() < kBareBytes;
    if (!node_.overloaded() || bare) return Insist(kind, request, std::move(done), hold);
    node_.CountRefusal();
    done(Refuse(Refusal::kTooManyRequests));
  }

  // The same, even under overload. For the server's own few commands, which nobody would repeat.
  void Insist(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
              std::string_view hold = {}) {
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
