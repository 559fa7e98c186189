#pragma once

#include <map>
#include <memory>

#include "api/relay.h"

namespace watchkv::api {

// Serves the calls that members relay to their leader, as if their clients had called here.
// For the coordinator's loop, so that it learns of a lost leadership before any handler does.
class RelayHost {
 public:
  explicit RelayHost(Context& context) : context_(context) {}
  ~RelayHost();

  // Whether a step is for here, rather than for a Relay.
  static bool Takes(const RelayStep& step) { return !step.has_response() && !step.has_finish(); }

  void OnStep(replication::MemberId from, RelayStep step);
  void OnPeerLost(replication::MemberId peer);

 private:
  class Guest;
  using Key = std::pair<replication::MemberId, std::uint64_t>;

  Context& context_;
  std::map<Key, std::shared_ptr<Guest>> guests_;
};

}  // namespace watchkv::api
