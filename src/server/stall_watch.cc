#include "server/stall_watch.h"

#include "base/log.h"

namespace watchkv::server {

StallWatch::StallWatch(node::Node& node, std::deque<api::Router>& routers)
    : node_(node), routers_(routers), next_look_(routers.front().context().loop) {
  if (node.has_peer_port()) Look();
}

void StallWatch::Look() {
  const replication::Timing& timing = node_.timing();
  next_look_.Start(std::chrono::milliseconds(timing.heartbeat), [this] { Look(); });
  const std::uint64_t turns = node_.turns();
  // A lone member's clients have nowhere else to go.
  const bool stuck = std::exchange(turns_, turns) == turns && !node_.alone();
  stuck_for_ = stuck ? stuck_for_ + timing.heartbeat : 0;
  const bool stalled = stuck_for_ >= timing.until_cut_off();
  const bool hopeless = stuck_for_ >= timing.patience();
  const bool changed = node_.SetStalled(stalled);
  if (changed && stalled) LogWarning("writing has stalled, so this member turns clients away");
  if (!changed && !(stalled && hopeless)) return;
  for (api::Router& router : routers_) {
    router.context().loop.Post([&router, hopeless] {
      router.RefreshStanding();
      if (hopeless) router.GiveUpCalls();
    });
  }
}

}  // namespace watchkv::server
