#include "node/participant.h"

#include <random>

#include "base/log.h"

namespace watchkv::node {
namespace {

using replication::MemberId;
using replication::Milliseconds;

// Applying stops here, so that the member hears from its peers in between.
constexpr std::size_t kApplyBytesPerTurn = 8 << 20;
constexpr Milliseconds kIdleAfter = 1000;
constexpr Milliseconds kTrimInterval = 20;
constexpr Milliseconds kForEver = std::numeric_limits<Milliseconds>::max();

// Never zero, and far from overflow.
std::uint64_t NumberFrom(std::uint64_t seed, int which) {
  std::mt19937_64 numbers(seed);
  numbers.discard(which);
  return numbers() >> 1 | 1;
}

}  // namespace

Participant::Participant(Replica& replica, replication::Outbox& outbox, Listener& listener,
                         replication::Member self, std::uint64_t seed)
    : replica_(replica),
      consensus_(replica.consensus()),
      outbox_(outbox),
      listener_(listener),
      self_(std::move(self)),
      callers_(replica.stats()),
      forwarder_(consensus_, callers_, replica.stats(), NumberFrom(seed, 0)),
      reads_(consensus_, NumberFrom(seed, 1)),
      steward_(consensus_, NumberFrom(seed, 2)),
      well_at_(consensus_.now()) {
  self_.set_id(replica.identity().member_id());
  self_.set_incarnation(replica.identity().incarnation());
}

bool Participant::Propose(Bundle bundle) {
  const bool quiet = failure_.ok() && standing_.alone && forwarder_.idle();
  std::vector<state::Answer> answers;
  if (quiet) answers = replica_.TakeRepliesAheadOf(bundle.commands);
  // Then no writer waits for this sync. One that is answered now may be about to write again, and
  // should share the sync rather than queue behind it.
  const bool only_those = !answers.empty() && answers.size() == bundle.callbacks.size();
  callers_.Answer(std::move(answers));
  forwarder_.Add(std::move(bundle));
  return only_those && !replica_.has_waiting_writes();
}

void Participant::Change(MemberChange change, OnChanged done) {
  steward_.Request(std::move(change), std::move(done));
}

void Participant::Advance(Milliseconds elapsed, std::int64_t unix_ms) {
  unix_ms_ = unix_ms;
  if (failure_.ok()) consensus_.Advance(elapsed);
}

void Participant::Receive(MemberId from, replication::PeerMessage& message) {
  if (!failure_.ok()) return;
  if (message.has_forward()) {
    NoteTerm();
    auto& forward = *message.mutable_forward();
    if (forward.term() != intake_term_ || intake_term_ == 0) return;
    intake_.Add({forward.origin(), forward.sequence(), forward.count()},
                std::make_shared<const std::string>(std::move(*forward.mutable_commands())));
  } else if (message.has_publish()) {
    if (consensus_.leading() && message.publish().id() == from) steward_.Publish(message.publish());
  } else {
    reads_.Receive(outbox_, from, message);
    Check(consensus_.Receive(from, message));
  }
}

void Participant::EndCheckpoint(MemberId to, bool delivered) {
  consensus_.EndCheckpoint(to, delivered);
}

void Participant::OfferCheckpoint(MemberId from, replication::Term term,
                                  replication::Consensus::Stored checkpoint) {
  if (!failure_.ok()) return;
  const replication::Index index = checkpoint.position.index();
  bool installed = false;
  Check(consensus_.OfferCheckpoint(from, term, std::move(checkpoint), [&] {
    if (std::exchange(led_term_, 0) != 0) listener_.OnResign();
    absl::Status status;
    listener_.WhileStill([&] {
      status = replica_.InstallStaged(index);
      if (status.ok()) listener_.OnState(replica_.store().window(), replica_.Announce());
    });
    installed = status.ok();
    return status;
  }));
  if (!installed) return;
  // The checkpoint does not say what became of them.
  forwarder_.FailSent(Refuse(Refusal::kTimedOut));
  callers_.FailAll(Refuse(Refusal::kTimedOut));
  steward_.OnApplied();
  applied_at_ = consensus_.now();
}

bool Participant::Turn() {
  if (failure_.ok()) Check(Work());
  Report();
  if (failure_.ok()) reads_.Release();
  Expire();
  if (!failure_.ok()) return false;
  return consensus_.has_committed() || consensus_.needs_sync() || CanSubmit();
}

absl::Status Participant::Work() {
  const replication::Term term_before = consensus_.position().term();
  const replication::Index members_before = consensus_.applied_membership().index();
  // A leader's entries leave before its own sync, so that the members sync side by side.
  WATCHKV_RETURN_IF_ERROR(Offer());
  if (consensus_.leading()) WATCHKV_RETURN_IF_ERROR(ApplySome());
  if (consensus_.needs_sync()) {
    const auto started = net::Clock::now();
    WATCHKV_RETURN_IF_ERROR(consensus_.Sync());
    replica_.stats().log_syncs.Add(net::Clock::now() - started);
    WATCHKV_RETURN_IF_ERROR(SendAll());
  }
  WATCHKV_RETURN_IF_ERROR(ApplySome());
  // A new term or list of members lets things go ahead that were waiting for it.
  if (consensus_.position().term() != term_before ||
      consensus_.applied_membership().index() != members_before) {
    WATCHKV_RETURN_IF_ERROR(Offer());
  }
  return TrimLog();
}

absl::Status Participant::Offer() {
  NoteTerm();
  PublishSelf();
  forwarder_.Send(outbox_, intake_);
  steward_.Run();
  if (CanSubmit()) consensus_.Submit(intake_.TakeEntry(unix_ms_));
  return SendAll();
}

// The entry that gives a new cluster its store's id comes before any write.
bool Participant::CanSubmit() const {
  return !intake_.empty() && consensus_.accepting() && consensus_.membership().store_id() != 0;
}

absl::Status Participant::SendAll() {
  WATCHKV_RETURN_IF_ERROR(consensus_.Send(outbox_));
  reads_.Send(outbox_);
  outbox_.Flush();
  return absl::OkStatus();
}

absl::Status Participant::ApplySome() {
  for (std::size_t bytes = 0; bytes < kApplyBytesPerTurn && consensus_.has_committed();) {
    WATCHKV_ASSIGN_OR_RETURN(Replica::Applied applied, replica_.ApplyNext(*this));
    bytes += applied.entry_bytes;
    applied_at_ = consensus_.now();
    listener_.OnCommit(applied.changes, std::move(applied.effects.notices));
    // A writer's next call may depend on the standing: on the term, the leader or the members.
    Report();
    callers_.Answer(std::move(applied.effects.answers));
    forwarder_.OnTerm(consensus_.position().term());
    steward_.OnApplied();
  }
  return absl::OkStatus();
}

// What the intake holds for a term that has ended is sent again by the members that it came from.
void Participant::NoteTerm() {
  const replication::Term term = consensus_.leading() ? consensus_.term() : 0;
  if (std::exchange(intake_term_, term) != term) intake_ = {};
}

void Participant::PublishSelf() {
  const MemberId leader = consensus_.leader();
  if (leader == 0 || consensus_.now() < next_publish_) return;
  next_publish_ = consensus_.now() + consensus_.timing().heartbeat;
  replication::PeerMessage message;
  const replication::Member& said = *message.mutable_publish() = self_;
  // After this once, they are the administrator's to change.
  self_.clear_peer_urls();
  if (IsPublished(consensus_.applied_membership(), said)) return;
  consensus_.leading() ? steward_.Publish(said) : outbox_.Send(leader, message);
}

void Participant::Report() {
  const Milliseconds now = consensus_.now();
  const replication::Membership& members = consensus_.applied_membership();
  Standing standing = standing_;
  if (failure_.ok()) {
    standing.term = consensus_.term();
    standing.leader = consensus_.leader();
    const bool keeps_up =
        applied_at_ == now || consensus_.position().index() >= consensus_.leader_commit();
    if (consensus_.leading() ||
        (keeps_up && standing.leader != 0 && outbox_.HasRoom(standing.leader))) {
      well_at_ = now;
    }
    standing.cut_off = now - well_at_ >= consensus_.timing().until_cut_off();
    standing.alone = consensus_.established() && members.members_size() == 1 &&
                     consensus_.membership().members_size() == 1 && members.store_id() != 0;
    if (!standing.members || standing.members->index() != members.index()) {
      standing.members = std::make_shared<const replication::Membership>(members);
    }
  } else if (!standing.alone) {
    standing.leader = 0;
    standing.cut_off = true;
  }
  replica_.stats().commit_index = consensus_.commit();

  const bool leads = standing.leader == self_.id() && consensus_.established();
  if (led_term_ != 0 && (!leads || led_term_ != standing.term)) {
    led_term_ = 0;
    listener_.OnResign();
  }
  if (leads && led_term_ == 0) listener_.OnLead(led_term_ = standing.term, replica_.Announce());
  if (standing == standing_) return;
  if (standing.leader != 0 && standing.leader != standing_.leader) {
    replica_.stats().leader_changes.Add();
  }
  alone_ = standing.alone;
  {
    const std::lock_guard lock(standing_mutex_);
    standing_ = std::move(standing);
  }
  listener_.OnStanding(standing_);
}

Standing Participant::standing() const {
  const std::lock_guard lock(standing_mutex_);
  return standing_;
}

void Participant::Expire() {
  if (!failure_.ok() || standing_.cut_off) {
    const absl::Status unknown = failure_.ok() ? Refuse(Refusal::kTimedOut) : failure_;
    const absl::Status not_done = failure_.ok() ? Refuse(Refusal::kNoLeader) : failure_;
    callers_.FailAll(unknown);
    forwarder_.FailSent(unknown);
    forwarder_.FailUnsent(not_done);
    steward_.ExpireBefore(kForEver, unknown);
    reads_.ExpireBefore(kForEver, not_done);
    return;
  }
  const Milliseconds patience = consensus_.timing().patience();
  if (standing_.alone || consensus_.now() < patience) return;
  static const absl::Status timed_out = Refuse(Refusal::kTimedOut);
  forwarder_.ExpireBefore(consensus_.now() - patience);
  steward_.ExpireBefore(consensus_.now() - patience, timed_out);
  reads_.ExpireBefore(consensus_.now() - patience, timed_out);
}

absl::Status Participant::TrimLog() {
  const Milliseconds now = consensus_.now();
  if (now < next_trim_) return absl::OkStatus();
  next_trim_ = now + kTrimInterval;
  return replica_.TrimLog(/*busy=*/now - applied_at_ < kIdleAfter);
}

void Participant::Check(const absl::Status& status) {
  if (status.ok()) return;
  // After a failed sync nobody knows what the disk holds, and a retry that works proves nothing.
  failure_ = absl::UnavailableError("watchkv: writes have stopped until a restart: " +
                                    std::string(status.message()));
  failed_ = true;
  LogError(std::string(failure_.message()));
}

}  // namespace watchkv::node
