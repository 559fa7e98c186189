// Raft's messages on their way into and out of libraft, which is where most guards are.
#include "base/check.h"
#include "replication/consensus.h"
#include "replication/raft_views.h"

namespace watchkv::replication {
namespace {

// The version of libraft's messages from which a vote says whether it is a pre-vote.
constexpr unsigned char kMessageVersion = 2;
// Far beyond any real index or term, and far from overflow.
constexpr std::uint64_t kSaneNumber = 1ULL << 62;

bool MakesSense(const PeerMessage::Append& append) {
  Term term = append.previous_term();
  for (const Entry& entry : append.entries()) {
    if (entry.term() < std::exchange(term, entry.term())) return false;
    if (entry.type() == Entry::MEMBERSHIP
            ? !ParseMembership(entry.data())
            : entry.type() != Entry::COMMANDS && entry.type() != Entry::TERM_START) {
      return false;
    }
  }
  return append.previous_index() > 0 && append.previous_index() < kSaneNumber &&
         append.previous_term() > 0 && term <= append.term() && append.term() < kSaneNumber;
}

}  // namespace

absl::Status Consensus::Receive(MemberId from, PeerMessage& message) {
  raft_message view{};
  switch (message.kind_case()) {
    case PeerMessage::kAppend:
      return ReceiveAppend(from, *message.mutable_append());
    case PeerMessage::kAppended:
      return ReceiveAppended(from, message.appended());
    case PeerMessage::kAskVote:
      return ReceiveAskVote(from, message.ask_vote());
    case PeerMessage::kVote: {
      // libraft reads a candidate's fields in any state.
      if (raft_state(raft_.get()) != RAFT_CANDIDATE) break;
      const PeerMessage::Vote& vote = message.vote();
      view.type = RAFT_REQUEST_VOTE_RESULT;
      view.request_vote_result = {kMessageVersion, vote.term(), vote.granted(), vote.pre_vote()};
      return StepMessage(from, view);
    }
    case PeerMessage::kTimeoutNow: {
      const PeerMessage::TimeoutNow& order = message.timeout_now();
      if (order.term() != term() || IsSoleVoter(membership(), id_)) break;
      view.type = RAFT_TIMEOUT_NOW;
      view.timeout_now = {kMessageVersion, order.term(), order.last_index(), order.last_term()};
      return StepMessage(from, view);
    }
    case PeerMessage::kCommit: {
      const PeerMessage::Commit& notice = message.commit();
      if (notice.term() != 0 && log_.TermAt(notice.index()) == notice.term()) {
        log_.RaiseCommit(notice.index());
      }
      break;
    }
    case PeerMessage::kStored:
      if (leading_) break;
      leader_stored_.set_index(message.stored().index());
      leader_stored_.set_term(message.stored().term());
      CommitWhatBothStore();
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

absl::Status Consensus::StepMessage(MemberId from, raft_message& message,
                                    std::span<Entry* const> entries) {
  message.server_id = from;
  message.server_address = "peer";
  raft_event event{.type = RAFT_RECEIVE};
  event.receive = {&message};
  return Step(event, entries);
}

bool Consensus::HearLeader(MemberId from, Term leaders_term) {
  if (leaders_term < term()) return true;
  if (leading_ && leaders_term == term()) return false;
  heard_leader_ = from;
  heard_term_ = leaders_term;
  heard_at_ = now_;
  early_election_.reset();
  return true;
}

absl::Status Consensus::ReceiveAppend(MemberId from, PeerMessage::Append& append) {
  if (!MakesSense(append) || !HearLeader(from, append.term())) return absl::OkStatus();
  auto& listed = *append.mutable_entries();
  const std::vector<Entry*> entries(listed.pointer_begin(), listed.pointer_end());
  std::span<Entry* const> rest = entries;
  if (append.term() >= term()) {
    leader_commit_ = std::max(leader_commit_, append.commit());
    keep_from_ = append.keep_from();
    // libraft would reject what it has forgotten, though that is committed and so must match.
    if (append.previous_index() < snapshot_.index()) {
      rest = rest.subspan(std::min(snapshot_.index() - append.previous_index(), rest.size()));
      append.set_previous_index(snapshot_.index());
      append.set_previous_term(snapshot_.term());
    }
  }
  // libraft files a membership under the first new index of its message, never sees that one
  // commit, and as leader refuses every change. So each membership begins a piece.
  const auto begins_piece = [this](const Entry* entry) {
    return entry->type() == Entry::MEMBERSHIP && Guards(Guard::kSplitAtMemberships);
  };
  while (true) {
    const auto end =
        rest.empty() ? rest.end() : std::find_if(rest.begin() + 1, rest.end(), begins_piece);
    const std::span piece(rest.begin(), end);
    rest = {end, rest.end()};
    const Term last_term = piece.empty() ? 0 : piece.back()->term();
    WATCHKV_RETURN_IF_ERROR(ReceivePiece(from, append, piece));
    append.set_previous_index(append.previous_index() + piece.size());
    append.set_previous_term(last_term);
    if (rest.empty() || log_.TermAt(append.previous_index()) != last_term) return absl::OkStatus();
  }
}

absl::Status Consensus::ReceivePiece(MemberId from, const PeerMessage::Append& append,
                                     std::span<Entry* const> entries) {
  // A leader writes a membership only once the one before has committed, which libraft must hear.
  const Index pending = raft_->configuration_uncommitted_index;
  if (!entries.empty() && entries.front()->type() == Entry::MEMBERSHIP && pending != 0 &&
      pending <= append.previous_index() && append.term() >= term() &&
      log_.TermAt(append.previous_index()) == append.previous_term() &&
      memberships_.contains(pending)) {
    TellCommittedMembership(pending);
  }
  // It frees the batch, or hands it back. So that is a token, and the data stays ours.
  EntryViews views(entries.empty() ? nullptr : raft_malloc(1));
  for (const Entry* entry : entries) {
    const auto parsed =
        entry->type() == Entry::MEMBERSHIP ? ParseMembership(entry->data()) : std::nullopt;
    views.Add(entry->term(), entry->type(), parsed ? &*parsed : nullptr);
  }
  raft_message view{.type = RAFT_APPEND_ENTRIES};
  view.append_entries = {kMessageVersion,
                         append.term(),
                         append.previous_index(),
                         append.previous_term(),
                         append.commit(),
                         views.data(),
                         views.size()};
  return StepMessage(from, view, entries);
}

absl::Status Consensus::ReceiveAppended(MemberId from, const PeerMessage::Appended& appended) {
  if (leading_ && appended.term() == term()) {
    // A rejection that others have overtaken would push libraft back to before what has matched.
    const Index match = MatchOf(from);
    if (Guards(Guard::kDropLateRejections) && appended.rejected() != 0 &&
        (appended.rejected() <= match || appended.last_index() < match)) {
      return absl::OkStatus();
    }
    followers_.Hear(from, appended);
  }
  raft_message view{.type = RAFT_APPEND_ENTRIES_RESULT};
  view.append_entries_result = {kMessageVersion, appended.term(), appended.rejected(),
                                appended.last_index()};
  WATCHKV_RETURN_IF_ERROR(StepMessage(from, view));
  ContinueTransfer();
  return absl::OkStatus();
}

absl::Status Consensus::ReceiveAskVote(MemberId from, const PeerMessage::AskVote& ask) {
  if (ask.term() >= kSaneNumber) return absl::OkStatus();
  // libraft stays loyal to a dead leader until its own timeout, and a learner for ever.
  raft_message view{.type = RAFT_REQUEST_VOTE};
  view.request_vote = {kMessageVersion,  ask.term(),      from,
                       ask.last_index(), ask.last_term(), ask.disrupt_leader() || leader() == 0,
                       ask.pre_vote()};
  // Whoever asks a learner knows of a promotion that the learner has not heard of. If it did not
  // vote, the cluster might never have a leader to tell it.
  const std::span servers(raft_->configuration.servers, raft_->configuration.n);
  const auto self = std::ranges::find(servers, id_, &raft_server::id);
  if (self == servers.end() || self->role == RAFT_VOTER || !Guards(Guard::kLearnersVote)) {
    return StepMessage(from, view);
  }
  self->role = RAFT_VOTER;
  absl::Status status = StepMessage(from, view);
  self->role = RAFT_STANDBY;
  return status;
}

absl::Status Consensus::OfferCheckpoint(MemberId from, Term term, Stored checkpoint,
                                        absl::FunctionRef<absl::Status()> install) {
  const Position& position = checkpoint.position;
  if (position.term() > term || !HearLeader(from, term)) return absl::OkStatus();
  const Index configuration_index = checkpoint.membership.index();
  raft_message view{.type = RAFT_INSTALL_SNAPSHOT};
  view.install_snapshot = {kMessageVersion,
                           term,
                           position.index(),
                           position.term(),
                           ConfigurationOf(checkpoint.membership),
                           configuration_index,
                           {raft_malloc(1), 1}};
  WATCHKV_RETURN_IF_ERROR(StepMessage(from, view));
  if (!raft_->snapshot.installing) return absl::OkStatus();
  raft_free(view.install_snapshot.data.base);
  raft_event event{.type = RAFT_PERSISTED_SNAPSHOT};
  event.persisted_snapshot = {
      {position.index(), position.term(), view.install_snapshot.conf, configuration_index},
      0,
      true};
  // The term comes first and the log last: a start after a crash can tell that it must restart it.
  absl::Status status = log_.vote_synced() ? absl::OkStatus() : log_.Sync();
  if (status.ok()) status = install();
  log_.Restart(position);
  if (status.ok()) status = log_.Sync();
  position_ = snapshot_ = position;
  memberships_ = {{configuration_index, std::move(checkpoint.membership)}};
  MustStep(event);
  return status;
}

void Consensus::Queue(const raft_message& message, bool answers_stale_leader) {
  PeerMessage out;
  switch (message.type) {
    case RAFT_APPEND_ENTRIES: {
      const raft_append_entries& append = message.append_entries;
      return followers_.Want(message.server_id, append.prev_log_index,
                             append.prev_log_index + append.n_entries);
    }
    case RAFT_INSTALL_SNAPSHOT:
      return followers_.WantCheckpoint(message.server_id, position_.index());
    case RAFT_APPEND_ENTRIES_RESULT: {
      const raft_append_entries_result& result = message.append_entries_result;
      out.mutable_appended()->set_term(result.term);
      // libraft leaves the index uninitialised here. If the sender has come to lead our term by
      // now, it would take that for entries that we hold, and commit without a quorum.
      if (answers_stale_leader && Guards(Guard::kBlankStaleReplies)) break;
      out.mutable_appended()->set_rejected(result.rejected);
      out.mutable_appended()->set_last_index(result.last_log_index);
      break;
    }
    case RAFT_REQUEST_VOTE: {
      const raft_request_vote& ask = message.request_vote;
      out.mutable_ask_vote()->set_term(ask.term);
      out.mutable_ask_vote()->set_last_index(ask.last_log_index);
      out.mutable_ask_vote()->set_last_term(ask.last_log_term);
      out.mutable_ask_vote()->set_pre_vote(ask.pre_vote);
      out.mutable_ask_vote()->set_disrupt_leader(ask.disrupt_leader);
      break;
    }
    case RAFT_REQUEST_VOTE_RESULT: {
      const raft_request_vote_result& vote = message.request_vote_result;
      // libraft's refusal echoes the asker's term. One with the longest log and an old term would
      // never learn of ours, and nobody could be elected.
      const bool raise = vote.pre_vote && !vote.vote_granted && Guards(Guard::kOwnTermInRefusals);
      out.mutable_vote()->set_term(raise ? std::max<Term>(vote.term, term()) : vote.term);
      out.mutable_vote()->set_granted(vote.vote_granted);
      out.mutable_vote()->set_pre_vote(vote.pre_vote);
      break;
    }
    case RAFT_TIMEOUT_NOW:
      out.mutable_timeout_now()->set_term(message.timeout_now.term);
      out.mutable_timeout_now()->set_last_index(message.timeout_now.last_log_index);
      out.mutable_timeout_now()->set_last_term(message.timeout_now.last_log_term);
      break;
  }
  outgoing_.emplace_back(message.server_id, std::move(out));
}

absl::Status Consensus::Send(Outbox& outbox) {
  if (!log_.vote_synced()) WATCHKV_RETURN_IF_ERROR(Sync());
  // Otherwise a follower hears of a commit only with the next entry or heartbeat.
  if (leading_) WATCHKV_RETURN_IF_ERROR(followers_.Send(outbox, Guards(Guard::kAnnounceCommits)));
  for (const auto& [to, message] : outgoing_) outbox.Send(to, message);
  outgoing_.clear();
  return absl::OkStatus();
}

}  // namespace watchkv::replication
