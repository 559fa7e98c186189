#include "server/dispatcher.h"

#include <fmt/core.h>

#include <latch>

#include "base/log.h"
#include "server/process.h"

namespace watchkv::server {

using replication::MemberId;

void Dispatcher::Connect(std::deque<api::Router>& routers, std::vector<WorkerPool*> pools) {
  routers_ = &routers;
  pools_ = std::move(pools);
  relay_host_.emplace(routers.front().context());
}

void Dispatcher::OnCommit(const std::shared_ptr<const store::ChangeBatch>& changes,
                          std::vector<state::Notice> notices) {
  for (api::Router& router : *routers_) router.context().hub.Notify(changes);
  coordinator().Notify(std::move(notices));
}

void Dispatcher::OnStanding(const node::Standing& standing) {
  LogLeader(standing);
  for (api::Router& router : *routers_) {
    router.context().loop.Post([&router] { router.RefreshStanding(); });
  }
  coordinator().loop().Post([this, standing] { coordinator().roll().FollowLeader(standing); });
}

void Dispatcher::LogLeader(const node::Standing& standing) {
  const node::Standing before = std::exchange(logged_, standing);
  if (standing.members->members_size() == 1) return;
  if (standing.leader != 0 && standing.leader != before.leader) {
    LogInfo(fmt::format("member {} leads in term {}",
                        replication::Describe(*standing.members, standing.leader), standing.term));
  }
  if (standing.cut_off && !before.cut_off) {
    LogWarning("this member is cut off from its cluster, and turns clients away");
  }
}

void Dispatcher::OnLead(replication::Term term, std::vector<state::Notice> notices) {
  coordinator().Lead(term, std::move(notices));
}

void Dispatcher::OnResign() { coordinator().Resign(); }

void Dispatcher::WhileStill(absl::FunctionRef<void()> replace) {
  struct Halt {
    std::latch arrived;
    std::latch over{1};
  };
  // The pools come first, since a job may wait for a loop.
  for (WorkerPool* pool : pools_) pool->Pause();
  const std::shared_ptr<Halt> halt(new Halt{std::latch(std::ssize(*routers_))});
  for (api::Router& router : *routers_) {
    router.context().loop.Post([halt] {
      halt->arrived.count_down();
      halt->over.wait();
    });
  }
  halt->arrived.wait();
  replace();
  halt->over.count_down();
  for (WorkerPool* pool : pools_) pool->Resume();
}

void Dispatcher::OnState(store::RevisionWindow window, std::vector<state::Notice> notices) {
  OnCommit(
      std::make_shared<store::ChangeBatch>(store::ChangeBatch{.window = window, .jumped = true}),
      {});
  coordinator().loop().Post(
      [this, notices = std::move(notices)] { coordinator().roll().Reset(notices); });
}

void Dispatcher::OnMessage(MemberId from, replication::PeerMessage message) {
  if (message.has_snapshot_keys()) {
    // The sender may have applied the session's start before this member has.
    return coordinator().loop().Post([this, told = message.snapshot_keys()] {
      routers_->front().context().proposer.AwaitFresh(
          [this, told](const absl::Status&) { coordinator().roll().On(told); });
    });
  }
  api::RelayStep& step = *message.mutable_relay();
  if (api::RelayHost::Takes(step)) {
    return coordinator().loop().Post([this, from, step = std::move(step)]() mutable {
      relay_host_->OnStep(from, std::move(step));
    });
  }
  api::Router& router = (*routers_)[api::Relay::LoopOf(step) % routers_->size()];
  router.context().loop.Post([&router, from, step = std::move(step)]() mutable {
    router.relay().OnStep(from, std::move(step));
  });
}

void Dispatcher::OnPeerLost(MemberId peer) {
  coordinator().loop().Post([this, peer] { relay_host_->OnPeerLost(peer); });
  for (api::Router& router : *routers_) {
    router.context().loop.Post([&router, peer] { router.relay().OnPeerLost(peer); });
  }
}

void Dispatcher::OnExpelled(const absl::Status& remedy) {
  if (!expulsion_.ok()) return;
  expulsion_ = remedy;
  RequestStop();
}

}  // namespace watchkv::server
