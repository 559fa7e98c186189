#include "member.h"

#include "cluster.h"

namespace watchkv::simulation {

void Member::Start() {
  if (up()) return;
  replication::Consensus::Options options = cluster_.options;
  options.seed = cluster_.dice.Below(INT32_MAX);
  auto opened = node::Replica::Open({folder_, [this] { return founding_; }, 1 << 20, options});
  if (!opened.ok()) return cluster_.Fault("a start failed: " + opened.status().ToString());
  replica_ = *std::move(opened);
  replication::Member self;
  self.set_name("member " + std::to_string(id()));
  participant_.emplace(*replica_, static_cast<replication::Outbox&>(*this),
                       static_cast<node::Listener&>(*this), self, cluster_.dice.Below(INT32_MAX));
  clock_read_at_ = cluster_.now();
  After(cluster_.dice.Below(cluster_.conditions.tick_ms), [this] { Tick(); });
}

void Member::Stop() {
  if (!up()) return;
  ++life_;
  turn_soon_ = doomed_ = false;
  paused_until_ = 0;
  participant_.reset();
  replica_->database().Share()->Abandon();
  replica_.reset();
}

void Member::Crash() {
  Stop();
  // Unless its machine has gone too, the others see its links close.
  if (cluster_.dice.OneIn(2)) return;
  for (const MemberId other : cluster_.ids()) {
    Member& peer = cluster_[other];
    if (!peer.up() || cluster_.IsCut(id(), other)) continue;
    peer.After(1, [&peer, lost = id()] { peer.participant().LoseContact(lost); });
  }
}

void Member::Pause(Milliseconds time) { paused_until_ = cluster_.now() + time; }

void Member::After(Milliseconds delay, std::function<void()> event) {
  cluster_.After(delay, [this, life = life_, event = std::move(event)] {
    if (life != life_ || !up()) return;
    cluster_.now() < paused_until_ ? After(paused_until_ - cluster_.now(), event) : event();
  });
}

void Member::Write(internal::Command::KindCase kind, const google::protobuf::Message& request,
                   node::OnOutcome done) {
  if (!up()) return;
  node::Bundle bundle;
  state::AppendCommand(bundle.commands, kind, request.SerializeAsString());
  bundle.callbacks.push_back(std::move(done));
  participant_->Propose(std::move(bundle));
  TurnSoon();
}

void Member::Put(const std::string& key, node::OnOutcome done) {
  etcdserverpb::PutRequest put;
  put.set_key(key);
  Write(internal::Command::kPut, put, std::move(done));
}

void Member::AwaitFresh(node::OnFresh done) {
  if (!up()) return;
  participant_->AwaitFresh(std::move(done));
  TurnSoon();
}

void Member::Change(node::MemberChange change, node::OnChanged done) {
  if (!up()) return;
  participant_->Change(std::move(change), std::move(done));
  TurnSoon();
}

void Member::Receive(MemberId from, PeerMessage& message) {
  if (!up()) return;
  if (cluster_.now() < paused_until_) {
    return After(0, [this, from, message]() mutable { Receive(from, message); });
  }
  participant_->Receive(from, message);
  TurnSoon();
}

void Member::ReceiveCheckpoint(MemberId from, replication::Term term, const disk::Path& copy) {
  if (!up()) return;
  const disk::Path incoming = replica_->folder().incoming_path();
  std::filesystem::remove_all(incoming);
  std::filesystem::rename(copy, incoming);
  auto staged = replica_->Stage();
  if (!staged.ok()) return cluster_.Fault("staging failed: " + staged.status().ToString());
  if (doomed_ && staged->position.index() > consensus().log().last() &&
      staged->position.term() <= consensus().term() && consensus().log().vote_synced()) {
    // As a crash leaves it between the switch of stores and the restart of the log.
    WATCHKV_CHECK(replica_->InstallStaged(staged->position.index()).ok());
    return Crash();
  }
  participant_->OfferCheckpoint(from, term, *std::move(staged));
  TurnSoon();
}

std::int64_t Member::VersionOf(const std::string& key) {
  store::Reader reader = replica_->store().Read(store::Patience::kMayWait);
  const store::Record record = reader.Get(key, reader.window().current).value();
  return record ? record.fields().version : 0;
}

std::string Member::Dump() {
  std::string dump;
  store::Reader reader = replica_->store().Read(store::Patience::kMayWait);
  const auto add_key = [&dump](const store::Record& record) {
    store::AppendRecord(dump, 1, record);
    return true;
  };
  const auto add_row = [&dump](std::string_view key, std::string_view row) {
    dump.append(key).append(row);
    return true;
  };
  WATCHKV_CHECK(reader.Scan({}, {.at = reader.window().current}, add_key).ok());
  WATCHKV_CHECK(replica_->database().Scan(disk::Table::kState, {}, add_row).ok());
  return dump;
}

void Member::Send(MemberId to, const PeerMessage& message) { cluster_.Carry(id(), to, message); }

bool Member::HasRoom(MemberId) const {
  return cluster_.dice.Below(100) >= cluster_.conditions.full_percent;
}

void Member::Flush() {
  if (doomed_ && replica_->consensus().needs_sync()) throw Crashed();
}

void Member::SendCheckpoint(MemberId to, replication::Term term) {
  cluster_.CarryCheckpoint(id(), to, term);
}

void Member::OnCommit(const std::shared_ptr<const store::ChangeBatch>& changes,
                      std::vector<state::Notice>) {
  cluster_.NoteApplied(id(), consensus().position(), *changes);
}

void Member::OnLead(replication::Term term, std::vector<state::Notice>) {
  cluster_.NoteLeader(id(), term);
}

void Member::OnState(store::RevisionWindow, std::vector<state::Notice>) {
  ++cluster_.checkpoints_installed;
}

void Member::Tick() {
  After(cluster_.conditions.tick_ms, [this] { Tick(); });
  Turn();
}

void Member::TurnSoon() {
  if (std::exchange(turn_soon_, true)) return;
  After(cluster_.dice.Below(cluster_.conditions.lag_ms + 1), [this] {
    turn_soon_ = false;
    Turn();
  });
}

void Member::Turn() {
  const Milliseconds elapsed = cluster_.now() - std::exchange(clock_read_at_, cluster_.now());
  participant_->Advance(std::min(elapsed, cluster_.options.timing.heartbeat),
                        static_cast<std::int64_t>(cluster_.now()));
  try {
    if (participant_->Turn()) TurnSoon();
  } catch (const Crashed&) {
    return Crash();
  }
  if (!participant_->failed()) return;
  cluster_.Fault("member " + std::to_string(id()) + " has failed");
  Stop();
}

}  // namespace watchkv::simulation
