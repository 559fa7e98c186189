#pragma once

#include <deque>

#include "api/relay_host.h"
#include "api/router.h"

namespace watchkv::server {

// Passes what the node says on to the threads that it concerns.
class Dispatcher final : public node::Node::Owner {
 public:
  // Before the node starts. The first router is on the coordinator's loop, and `pools` are those
  // whose jobs use the replica.
  void Connect(std::deque<api::Router>& routers, std::vector<WorkerPool*> pools);
  // Once the loops have stopped, while the routers are still there.
  void Disconnect() { relay_host_.reset(); }

  // Why the node has asked the server to stop, if it has. Once the node has stopped.
  const absl::Status& expulsion() const { return expulsion_; }

 private:
  void OnCommit(const std::shared_ptr<const store::ChangeBatch>& changes,
                std::vector<state::Notice> notices) override;
  void OnStanding(const node::Standing& standing) override;
  void OnLead(replication::Term term, std::vector<state::Notice> notices) override;
  void OnResign() override;
  void WhileStill(absl::FunctionRef<void()> replace) override;
  void OnState(store::RevisionWindow window, std::vector<state::Notice> notices) override;
  void OnMessage(replication::MemberId from, replication::PeerMessage message) override;
  void OnPeerLost(replication::MemberId peer) override;
  void OnExpelled(const absl::Status& remedy) override;

  observe::Coordinator& coordinator() { return routers_->front().context().coordinator; }
  void LogLeader(const node::Standing& standing);

  std::deque<api::Router>* routers_ = nullptr;
  std::vector<WorkerPool*> pools_;
  std::optional<api::RelayHost> relay_host_;
  node::Standing logged_;
  absl::Status expulsion_;
};

}  // namespace watchkv::server
