#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replication/entry_log.h"
#include "replication/followers.h"
#include "replication/guards.h"
#include "replication/outbox.h"

struct raft;
struct raft_event;
struct raft_message;
struct raft_update;

namespace watchkv::replication {

// libraft with its guards and its log. It has no thread, socket or clock of its own: the caller
// gives it time and messages, then calls Send, Sync and TakeCommitted. For one thread.
// After any failure, it must not be used again.
class Consensus {
 public:
  struct Options {
    Timing timing;
    // How much log is kept for a member that is away.
    std::uint64_t catch_up_bytes = 256 << 20;
    // Past this, the log begins a new file.
    std::uint64_t file_bytes = 16 << 20;
    // Make this member the whole cluster.
    bool force_alone = false;
    std::uint32_t seed = 0;
    Guard left_out = Guard::kNone;
  };

  // What a store says of itself.
  struct Stored {
    Position position;
    Membership membership;
    // The position is that of a checkpoint from a leader.
    bool installed = false;
  };

  // A sole voter leads at once.
  static Result<std::unique_ptr<Consensus>> Open(const disk::Path& folder, MemberId id,
                                                 Stored stored, const Options& options);
  ~Consensus();

  void Advance(Milliseconds elapsed);
  // Takes Raft's own messages, and ignores the rest.
  absl::Status Receive(MemberId from, PeerMessage& message);
  // The link from that member has closed, so there is no need to wait for it to seem silent.
  void LoseContact(MemberId peer);

  // These need `accepting`, and return the entry's index.
  Index Submit(std::string commands);
  // Also needs `can_change`. One member may differ, and it may not be this one's role.
  Index Change(const Membership& membership);
  // Stops accepting until that voter leads, or an election timeout has passed.
  void BeginTransfer(MemberId target);

  // Sends what is owed. It syncs first only if the term or the vote has changed.
  absl::Status Send(Outbox& outbox);
  bool needs_sync() const { return log_.needs_sync(); }
  absl::Status Sync();

  bool has_committed() const { return position_.index() < std::min(commit(), log_.synced()); }
  // The next committed entry, valid until the next call that is not const. Store `position`, and
  // after a MEMBERSHIP entry `applied_membership`, together with its effects.
  Result<const Entry*> TakeCommitted();
  const Position& position() const { return position_; }
  const Membership& applied_membership() const { return memberships_.begin()->second; }

  // A leader's checkpoint is durable here. If it is needed, calls `install` to put it in place.
  absl::Status OfferCheckpoint(MemberId from, Term term, Stored checkpoint,
                               absl::FunctionRef<absl::Status()> install);
  void EndCheckpoint(MemberId to, bool delivered) { followers_.EndCheckpoint(to, delivered); }

  // Lets go of what no member needs. The store has everything up to `flushed` on disk.
  absl::Status Trim(Index flushed, std::size_t spare_files);
  const EntryLog& log() const { return log_; }

  MemberId id() const { return id_; }
  const Timing& timing() const { return options_.timing; }
  Milliseconds now() const { return now_; }
  Term term() const { return log_.term(); }
  Index commit() const { return log_.commit(); }
  // For the leader: no member has applied more. A follower may learn of a commit before it does.
  Index furthest_applied() const { return std::max(commit(), announced_stored_); }
  // Zero unless one has been heard within an election timeout.
  MemberId leader() const;
  // The furthest that any leader has said is committed.
  Index leader_commit() const { return leader_commit_; }
  // The newest in the log, which is the one in force.
  const Membership& membership() const { return memberships_.rbegin()->second; }

  bool leading() const { return leading_; }
  // It leads, and has applied an entry of its own term, so it knows all that is committed.
  bool established() const { return leading_ && position_.term() == term(); }
  bool transferring() const { return transfer_.has_value(); }
  bool accepting() const;
  bool can_change() const;
  // For the leader: whether that member has answered lately, and how much of the log it has.
  bool IsInContact(MemberId member) const {
    return member == id_ || followers_.IsInContact(member);
  }
  Index MatchOf(MemberId member) const;

 private:
  struct Transfer {
    MemberId target;
    Milliseconds deadline;
  };

  Consensus(MemberId id, EntryLog log, Stored stored, const Options& options);

  bool Guards(Guard guard) const { return options_.left_out != guard; }
  absl::Status Start();
  void ForceAlone();
  void TakeNewTermIfSoleVoter();
  Index SubmitEntry(Entry::Type type, std::string data);
  void TellCommittedMembership(Index index);
  bool TwoAreAMajority() const;
  void AnnounceStored();
  void CommitWhatBothStore();
  void ContinueTransfer();
  void OnTime();
  void StandSoon(MemberId without, Milliseconds delay);

  // `entries` are those that the event shows libraft; the ones that it takes are moved out.
  absl::Status Step(raft_event& event, std::span<Entry* const> entries = {});
  // For an event that cannot be refused.
  void MustStep(raft_event& event);
  absl::Status TakeEntries(const raft_event& event, const raft_update& update,
                           std::span<Entry* const> entries);
  void NoteRole();

  // In consensus_messages.cc.
  absl::Status StepMessage(MemberId from, raft_message& message,
                           std::span<Entry* const> entries = {});
  absl::Status ReceiveAppend(MemberId from, PeerMessage::Append& append);
  absl::Status ReceivePiece(MemberId from, const PeerMessage::Append& append,
                            std::span<Entry* const> entries);
  absl::Status ReceiveAppended(MemberId from, const PeerMessage::Appended& appended);
  absl::Status ReceiveAskVote(MemberId from, const PeerMessage::AskVote& ask);
  // False if the sender cannot be the leader.
  bool HearLeader(MemberId from, Term leaders_term);
  void Queue(const raft_message& message, bool answers_stale_leader);

  const MemberId id_;
  const Options options_;
  EntryLog log_;
  std::unique_ptr<raft> raft_;
  Position position_;
  // What libraft takes for its snapshot.
  Position snapshot_;
  // By index: the applied one, and each later one in the log.
  std::map<Index, Membership> memberships_;
  Followers followers_;
  std::vector<std::pair<MemberId, PeerMessage>> outgoing_;

  Milliseconds now_ = 1;
  // How far libraft's clock has been put ahead, to bring elections forward.
  Milliseconds skew_ = 0;
  Milliseconds next_heartbeat_ = 0;
  std::optional<Milliseconds> early_election_;
  bool leading_ = false;
  std::optional<Transfer> transfer_;

  MemberId heard_leader_ = 0;
  Term heard_term_ = 0;
  Milliseconds heard_at_ = 0;
  Index leader_commit_ = 0;
  // How far the leader has said that it has synced: as a follower heard it, and as the leader said
  // it.
  Position leader_stored_;
  Index announced_stored_ = 0;
  // As the leader last said.
  Index keep_from_ = 0;
};

}  // namespace watchkv::replication
