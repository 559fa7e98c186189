#pragma once

#include <functional>

#include "node/participant.h"

namespace watchkv::simulation {

using replication::MemberId;
using replication::Milliseconds;
using replication::PeerMessage;

class Cluster;

// What Node is to a real server: it gives one Participant its clock and its network.
class Member final : replication::Outbox, node::Listener {
 public:
  Member(Cluster& cluster, disk::Path folder, node::Founding founding)
      : cluster_(cluster), folder_(std::move(folder)), founding_(std::move(founding)) {}
  ~Member() override { Stop(); }

  MemberId id() const { return founding_.member_id; }
  bool up() const { return participant_.has_value(); }
  // These need it to be up.
  node::Replica& replica() { return *replica_; }
  replication::Consensus& consensus() { return replica_->consensus(); }
  node::Participant& participant() { return *participant_; }

  void Start();
  // It loses whatever is not synced to its log or flushed by its store.
  void Crash();
  // The same, at the worst moment: entries have been sent, and are not yet synced.
  void CrashBeforeNextSync() { doomed_ = true; }
  void Spare() { doomed_ = false; }
  // Its clock stands still, and what arrives waits.
  void Pause(Milliseconds time);

  // These do nothing if it is down. A crash drops the callbacks.
  void Write(
      internal::Command::KindCase kind, const google::protobuf::Message& request,
      node::OnOutcome done = [](const auto&) {});
  void Put(const std::string& key, node::OnOutcome done = [](const auto&) {});
  void AwaitFresh(node::OnFresh done);
  void Change(node::MemberChange change, node::OnChanged done = [](const auto&) {});
  void Receive(MemberId from, PeerMessage& message);
  void ReceiveCheckpoint(MemberId from, replication::Term term, const disk::Path& copy);
  // Unless it has crashed by then.
  void After(Milliseconds delay, std::function<void()> event);

  // The key's version in its store, which is zero if there is none.
  std::int64_t VersionOf(const std::string& key);
  // All its keys, and all the rows of its state machine.
  std::string Dump();

 private:
  struct Crashed {};

  void Send(MemberId to, const PeerMessage& message) override;
  bool HasRoom(MemberId to) const override;
  void Flush() override;
  void SendCheckpoint(MemberId to, replication::Term term) override;

  void OnCommit(const std::shared_ptr<const store::ChangeBatch>& changes,
                std::vector<state::Notice>) override;
  void OnStanding(const node::Standing&) override {}
  void OnLead(replication::Term term, std::vector<state::Notice>) override;
  void OnResign() override {}
  void WhileStill(absl::FunctionRef<void()> replace) override { replace(); }
  void OnState(store::RevisionWindow, std::vector<state::Notice>) override;

  void Stop();
  void Tick();
  void TurnSoon();
  void Turn();

  Cluster& cluster_;
  const disk::Path folder_;
  const node::Founding founding_;
  std::unique_ptr<node::Replica> replica_;
  std::optional<node::Participant> participant_;
  // Counts its crashes.
  int life_ = 0;
  Milliseconds clock_read_at_ = 0;
  Milliseconds paused_until_ = 0;
  bool turn_soon_ = false;
  bool doomed_ = false;
};

}  // namespace watchkv::simulation
