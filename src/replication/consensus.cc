// The adapter's life, its clock and its log. Messages are in consensus_messages.cc.
#include "replication/consensus.h"

#include "base/check.h"
#include "base/log.h"
#include "replication/raft_views.h"

namespace watchkv::replication {
namespace {

constexpr unsigned kEntriesInFlight = 4096;
// Past this, a leader takes no more until some of it commits.
constexpr std::uint64_t kUncommittedBytes = 32 << 20;
// Between our own heartbeats, how soon libraft may write again to a member that it doubts.
constexpr unsigned kProbeInterval = 10;

}  // namespace

Result<std::unique_ptr<Consensus>> Consensus::Open(const disk::Path& folder, MemberId id,
                                                   Stored stored, const Options& options) {
  WATCHKV_ASSIGN_OR_RETURN(
      EntryLog log, EntryLog::Open(folder, stored.position, stored.installed, options.file_bytes));
  std::unique_ptr<Consensus> consensus(
      new Consensus(id, std::move(log), std::move(stored), options));
  WATCHKV_RETURN_IF_ERROR(consensus->Start());
  return consensus;
}

Consensus::Consensus(MemberId id, EntryLog log, Stored stored, const Options& options)
    : id_(id),
      options_(options),
      log_(std::move(log)),
      raft_(std::make_unique<raft>()),
      position_(stored.position),
      snapshot_(stored.position),
      followers_(log_, options_.timing, now_) {
  const Index index = stored.membership.index();
  memberships_[index] = std::move(stored.membership);
  WATCHKV_CHECK(raft_init(raft_.get(), nullptr, nullptr, id, "self") == 0);
  // The default tracer formats messages that nobody reads, at several times the cost of a step.
  raft_->tracer = nullptr;
  raft_seed(raft_.get(), options.seed);
  raft_set_pre_vote(raft_.get(), true);
  raft_set_max_inflight_entries(raft_.get(), kEntriesInFlight);
  raft_set_election_timeout(raft_.get(), timing().election);
  raft_set_install_snapshot_timeout(raft_.get(), timing().election);
  raft_set_heartbeat_timeout(
      raft_.get(), Guards(Guard::kSteadyHeartbeats) ? kProbeInterval : timing().heartbeat);
}

Consensus::~Consensus() { raft_close(raft_.get(), nullptr); }

absl::Status Consensus::Start() {
  for (Index index = position_.index() + 1; index <= log_.last(); ++index) {
    if (log_.TypeAt(index) != Entry::MEMBERSHIP) continue;
    WATCHKV_ASSIGN_OR_RETURN(const Entry* entry, log_.Load(index));
    std::optional<Membership> parsed = ParseMembership(entry->data());
    if (!parsed) return absl::DataLossError("the log holds a list of members that makes no sense");
    memberships_[index] = *std::move(parsed);
  }
  if (options_.force_alone) {
    if (position_.index() == 0 || !FindMember(membership(), id_)) {
      return absl::FailedPreconditionError(
          "--force-new-cluster needs a member that has the cluster's data, and this one has not");
    }
    ForceAlone();
  }
  TakeNewTermIfSoleVoter();
  if (log_.needs_sync()) WATCHKV_RETURN_IF_ERROR(log_.Sync());

  EntryViews views(this);
  for (Index index = log_.first(); index <= log_.last(); ++index) {
    const auto known = memberships_.find(index);
    views.Add(log_.TermAt(index), log_.TypeAt(index),
              known == memberships_.end() ? nullptr : &known->second);
  }
  // A member that is only joining has no snapshot, and libraft knows of no members yet.
  std::optional<raft_snapshot_metadata> snapshot;
  if (position_.index() > 0) {
    snapshot = {position_.index(), position_.term(), ConfigurationOf(applied_membership()),
                memberships_.begin()->first};
  }
  // There may be no leader to wait for.
  StandSoon(/*without=*/0, timing().heartbeat);
  raft_event event{.type = RAFT_START};
  event.start = {log_.term(),  log_.voted_for(), snapshot ? &*snapshot : nullptr,
                 log_.first(), views.data(),     views.size()};
  return Step(event);
}

// Whatever the log holds is kept: it may have been acknowledged.
void Consensus::ForceAlone() {
  Membership alone = membership();
  if (alone.members_size() == 1) return;
  for (const Member& member : membership().members()) {
    if (member.id() != id_) RemoveMember(alone, member.id());
  }
  alone.mutable_members(0)->set_role(Member::VOTER);
  // Others may have gone further, so revisions may be used again: this is another history.
  alone.clear_store_id();
  alone.clear_index();
  log_.SetVote(log_.term() + 1, id_);
  Entry entry;
  entry.set_term(log_.term());
  entry.set_type(Entry::MEMBERSHIP);
  entry.set_data(alone.SerializeAsString());
  log_.Append(std::move(entry));
  memberships_[log_.last()] = std::move(alone);
}

// libraft lets a sole voter lead without a new term. After a crash, it could then write another
// entry under an index and term that a learner already holds.
void Consensus::TakeNewTermIfSoleVoter() {
  if (!Guards(Guard::kNewTermForSoleVoter) || !IsSoleVoter(membership(), id_)) return;
  log_.SetVote(log_.term() + 1, id_);
  raft_->current_term = log_.term();
  raft_->voted_for = id_;
}

void Consensus::Advance(Milliseconds elapsed) {
  now_ += elapsed;
  if (transfer_ && now_ >= transfer_->deadline) transfer_.reset();
  if (early_election_ && now_ >= *early_election_) {
    early_election_.reset();
    skew_ = std::max<Milliseconds>(raft_timeout(raft_.get()), now_ + skew_) - now_;
  }
  OnTime();
}

void Consensus::OnTime() {
  raft_event event{.type = RAFT_TIMEOUT};
  if (leading_ && Guards(Guard::kSteadyHeartbeats)) {
    // Each of a leader's timeouts puts any member that was silent since the last on one message
    // per heartbeat timeout. So they come at a steady pace, and that timeout is short.
    if (now_ < next_heartbeat_) return;
    next_heartbeat_ = now_ + timing().heartbeat;
    raft_set_heartbeat_timeout(raft_.get(), 0);
    MustStep(event);
    raft_set_heartbeat_timeout(raft_.get(), kProbeInterval);
  } else if (now_ + skew_ >= raft_timeout(raft_.get())) {
    if (!leading_) TakeNewTermIfSoleVoter();
    MustStep(event);
  }
}

void Consensus::LoseContact(MemberId peer) {
  followers_.LoseContact(peer);
  if (transfer_ && transfer_->target == peer) transfer_.reset();
  if (leading_ || peer != leader()) return;
  heard_leader_ = 0;
  StandSoon(peer, timing().heartbeat / 10);
}

// The voters stand in turn, so that they do not split the vote. If there is a leader after all,
// the others refuse the pre-vote, and nothing changes.
void Consensus::StandSoon(MemberId without, Milliseconds delay) {
  for (const Member& member : membership().members()) {
    if (Votes(member) && member.id() != without && member.id() < id_) {
      delay += timing().heartbeat / 2;
    }
  }
  early_election_ = now_ + delay;
}

MemberId Consensus::leader() const {
  if (leading_) return id_;
  return heard_term_ == term() && now_ - heard_at_ < timing().election ? heard_leader_ : 0;
}

bool Consensus::accepting() const {
  return leading_ && !transfer_ && raft_transferee(raft_.get()) == 0 &&
         log_.BytesFrom(commit() + 1) < kUncommittedBytes;
}

bool Consensus::can_change() const {
  return established() && accepting() && memberships_.size() == 1 &&
         raft_->configuration_uncommitted_index == 0;
}

Index Consensus::MatchOf(MemberId member) const {
  raft_index match = 0;
  return raft_match_index(raft_.get(), member, &match) == 0 ? match : 0;
}

Index Consensus::Submit(std::string commands) {
  return SubmitEntry(Entry::COMMANDS, std::move(commands));
}

Index Consensus::Change(const Membership& membership) {
  // A leader that left by its own entry would go on leading without a term of the new cluster's.
  WATCHKV_CHECK(can_change() && IsWellFormed(membership) && IsVoter(membership, id_));
  Membership entry = membership;
  entry.clear_index();
  return SubmitEntry(Entry::MEMBERSHIP, entry.SerializeAsString());
}

Index Consensus::SubmitEntry(Entry::Type type, std::string data) {
  const auto membership = type == Entry::MEMBERSHIP ? ParseMembership(data) : std::nullopt;
  Entry entry;
  entry.set_term(term());
  entry.set_type(type);
  entry.set_data(std::move(data));
  EntryViews views(this);
  views.Add(term(), type, membership ? &*membership : nullptr);
  raft_event event{.type = RAFT_SUBMIT};
  event.submit = {views.data(), 1};
  WATCHKV_CHECK(Step(event, std::array{&entry}).ok());
  return log_.last();
}

void Consensus::BeginTransfer(MemberId target) {
  WATCHKV_CHECK(leading_ && target != id_ && IsVoter(membership(), target));
  transfer_ = {target, now_ + timing().election};
  ContinueTransfer();
}

// libraft tells the target to stand as soon as it answers at all, and one that is behind refuses.
void Consensus::ContinueTransfer() {
  if (!transfer_ || raft_transferee(raft_.get()) != 0) return;
  if (Guards(Guard::kDrainBeforeTransfer) && MatchOf(transfer_->target) != log_.last()) return;
  raft_event event{.type = RAFT_TRANSFER};
  event.transfer = {transfer_->target};
  MustStep(event);
}

absl::Status Consensus::Sync() {
  WATCHKV_RETURN_IF_ERROR(log_.Sync());
  if (log_.synced() <= raft_->last_stored) return absl::OkStatus();
  raft_event event{.type = RAFT_PERSISTED_ENTRIES};
  event.persisted_entries = {log_.synced()};
  WATCHKV_RETURN_IF_ERROR(Step(event));
  leading_ ? AnnounceStored() : CommitWhatBothStore();
  return absl::OkStatus();
}

bool Consensus::TwoAreAMajority() const {
  return memberships_.size() == 1 && Majority(membership()) == 2;
}

// Among three, a voter that has an entry and knows that the leader has it knows that it is
// committed. That spares its watchers and writers a round trip.
void Consensus::AnnounceStored() {
  if (!Guards(Guard::kAnnounceCommits) || !established() || !TwoAreAMajority() ||
      log_.synced() <= commit()) {
    return;
  }
  PeerMessage message;
  message.mutable_stored()->set_index(announced_stored_ = log_.synced());
  message.mutable_stored()->set_term(term());
  for (const Member& member : membership().members()) {
    if (!Votes(member) || member.id() == id_) continue;
    outgoing_.emplace_back(member.id(), message);
    followers_.SpareCommit(member.id(), announced_stored_);
  }
}

void Consensus::CommitWhatBothStore() {
  // Once in a later term, this member may have voted without the entry.
  const Index both = std::min(leader_stored_.index(), log_.synced());
  if (leader_stored_.term() == term() && log_.TermAt(both) == term() && TwoAreAMajority() &&
      IsVoter(membership(), id_)) {
    log_.RaiseCommit(both);
  }
}

Result<const Entry*> Consensus::TakeCommitted() {
  const Index index = position_.index() + 1;
  position_.set_index(index);
  position_.set_term(log_.TermAt(index));
  if (log_.TypeAt(index) == Entry::MEMBERSHIP) {
    memberships_.erase(memberships_.begin());
    memberships_.at(index).set_index(index);
    TellCommittedMembership(index);
    if (!leading_) CommitWhatBothStore();
  }
  return log_.Load(index);
}

void Consensus::TellCommittedMembership(Index index) {
  raft_event event{.type = RAFT_CONFIGURATION};
  event.configuration = {index, ConfigurationOf(memberships_.at(index))};
  MustStep(event);
}

absl::Status Consensus::Trim(Index flushed, std::size_t spare_files) {
  const std::uint64_t bytes = options_.catch_up_bytes;
  const Index needed =
      leading_ ? followers_.FirstNeeded(bytes) : std::max(keep_from_, log_.FirstWithin(bytes));
  // A checkpoint is made of the store as it is then, so libraft's snapshot is only a position.
  // Moving it makes libraft forget the term of the entry before the first, which may be needed.
  const Index first = std::min(needed, position_.index() + 1);
  if (position_.index() > snapshot_.index() && first > log_.first()) {
    snapshot_ = position_;
    raft_event event{.type = RAFT_SNAPSHOT};
    event.snapshot = {{position_.index(), position_.term(), {}, 0},
                      static_cast<unsigned>(position_.index() + 1 - first)};
    MustStep(event);
    log_.ForgetBefore(first);
  }
  return log_.TrimFiles(flushed, spare_files);
}

void Consensus::MustStep(raft_event& event) { WATCHKV_CHECK(Step(event).ok()); }

absl::Status Consensus::Step(raft_event& event, std::span<Entry* const> entries) {
  const raft_message* received = event.type == RAFT_RECEIVE ? event.receive.message : nullptr;
  const bool stale_leader =
      received &&
      ((received->type == RAFT_APPEND_ENTRIES && received->append_entries.term < term()) ||
       (received->type == RAFT_INSTALL_SNAPSHOT && received->install_snapshot.term < term()));
  event.time = now_ + skew_;
  raft_update update{};
  if (const int error = raft_step(raft_.get(), &event, &update); error != 0) {
    return absl::DataLossError(std::string("Raft cannot go on: ") + raft_strerror(error));
  }
  log_.SetVote(raft_current_term(raft_.get()), raft_voted_for(raft_.get()));
  const bool was_leading = std::exchange(leading_, raft_state(raft_.get()) == RAFT_LEADER);
  if (leading_ != was_leading) NoteRole();
  if ((update.flags & (RAFT_UPDATE_ENTRIES)) != 0) {
    WATCHKV_RETURN_IF_ERROR(TakeEntries(event, update, entries));
  }
  // On a follower, libraft's own can fall.
  log_.RaiseCommit(raft_commit_index(raft_.get()));
  for (const raft_message& message : std::span(update.messages.batch, update.messages.n)) {
    Queue(message, stale_leader);
  }
  // A leader knows what is committed only once an entry of its own term is.
  if (leading_ && !was_leading && (update.flags & (RAFT_UPDATE_ENTRIES)) == 0) {
    SubmitEntry(Entry::TERM_START, {});
  }
  return absl::OkStatus();
}

absl::Status Consensus::TakeEntries(const raft_event& event, const raft_update& update,
                                    std::span<Entry* const> entries) {
  if (event.type != RAFT_SUBMIT) raft_free(update.entries.batch[0].batch);
  const Index first = update.entries.index;
  if (first <= commit()) return absl::DataLossError("a leader wants a committed entry replaced");
  log_.Cut(first);
  memberships_.erase(memberships_.lower_bound(first), memberships_.end());
  if (entries.empty()) {
    // libraft's own, for a new leader.
    Entry entry;
    entry.set_term(term());
    entry.set_type(Entry::TERM_START);
    log_.Append(std::move(entry));
    return absl::OkStatus();
  }
  for (Entry* entry : entries.last(update.entries.n)) {
    if (entry->type() == Entry::MEMBERSHIP) {
      memberships_[log_.last() + 1] = ParseMembership(entry->data()).value();
      if (leading_) followers_.Follow(membership(), id_);
    }
    log_.Append(std::move(*entry));
  }
  return absl::OkStatus();
}

void Consensus::NoteRole() {
  followers_.Reset();
  followers_.Follow(membership(), id_);
  transfer_.reset();
  announced_stored_ = 0;
  early_election_.reset();
  next_heartbeat_ = now_ + timing().heartbeat;
}

}  // namespace watchkv::replication
