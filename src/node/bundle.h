#pragma once

#include <absl/functional/any_invocable.h>

#include <string>
#include <vector>

#include "base/status.h"
#include "net/event_loop.h"
#include "replication/membership.h"
#include "state/reply.h"

namespace watchkv::node {

using OnOutcome = absl::AnyInvocable<void(Result<state::Reply>)>;

// The writes that one network thread gathered in one turn.
struct Bundle {
  // What it counts for against the limit on waiting writes.
  std::size_t weight() const {
    constexpr std::size_t kBytesPerCall = 512;
    return commands.size() + callbacks.size() * kBytesPerCall;
  }

  std::string commands;
  // One for each command, run on `loop`, or on the node's own thread if that is null.
  std::vector<OnOutcome> callbacks;
  net::EventLoop* loop = nullptr;
  // If set, they are a leader's own decisions: they fail with kNotLeader unless this member can
  // commit them in that term.
  replication::Term only_in_term = 0;
};

}  // namespace watchkv::node
