#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "api/context.h"
#include "net/call.h"

namespace watchkv::api {

struct Method;

using RelayStep = replication::PeerMessage::Relay;

// Passes one loop's calls that only the leader can serve to whichever member that is, this one
// included. The other end is a RelayHost.
class Relay {
 public:
  // The number of a call's loop is in its id, so that an answer can find its way there.
  static std::size_t LoopOf(const RelayStep& step) { return step.call() % kMostLoops; }

  Relay(Context& context, std::size_t loop_number);

  std::unique_ptr<net::CallHandler> Open(const Method& method, net::Call& call);

  void OnStep(replication::MemberId from, RelayStep step);
  void OnStanding();
  void OnPeerLost(replication::MemberId peer);

 private:
  static constexpr std::uint64_t kMostLoops = 1 << 16;
  class Passage;

  // Handlers may change their ids, and so the map, as they are told.
  std::vector<Passage*> All() const;

  Context& context_;
  std::uint64_t last_id_;
  absl::flat_hash_map<std::uint64_t, Passage*> passages_;
};

}  // namespace watchkv::api
