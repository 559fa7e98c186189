#include "node/steward.h"

#include <algorithm>

namespace watchkv::node {
namespace {

using replication::FindMember;
using replication::Member;
using replication::MemberId;
using replication::Membership;
using ChangeKind = MemberChange::Kind;

constexpr std::size_t kMostWaitingChanges = 256;
// A learner with no more than this left to fetch can vote without holding up commits.
constexpr std::uint64_t kCaughtUpBytes = 16 << 20;

absl::Status SetPeerUrls(Membership& membership, Member& member,
                         const std::vector<std::string>& urls) {
  for (const Member& other : membership.members()) {
    if (&other != &member &&
        std::ranges::find_first_of(other.peer_urls(), urls) != other.peer_urls().end()) {
      return Refuse(Refusal::kPeerUrlsTaken);
    }
  }
  member.mutable_peer_urls()->Assign(urls.begin(), urls.end());
  return absl::OkStatus();
}

}  // namespace

bool IsPublished(const Membership& membership, const Member& self) {
  const Member* listed = FindMember(membership, self.id());
  return !listed ||
         (listed->name() == self.name() && listed->incarnation() == self.incarnation() &&
          std::ranges::equal(listed->client_urls(), self.client_urls()) &&
          (self.peer_urls().empty() || std::ranges::equal(listed->peer_urls(), self.peer_urls())));
}

void Steward::Request(MemberChange change, OnChanged done) {
  if (jobs_.size() >= kMostWaitingChanges) return done(Refuse(Refusal::kTooManyRequests));
  jobs_.push_back({std::move(change), std::move(done), consensus_.now()});
}

void Steward::Publish(const Member& member) {
  const Member* listed = FindMember(consensus_.membership(), member.id());
  if (listed && (listed->incarnation() == 0 || listed->incarnation() == member.incarnation())) {
    published_[member.id()] = member;
  }
}

void Steward::Run() {
  if (consensus_.can_change()) DoChores();
  for (std::size_t before = 0; !jobs_.empty() && before != jobs_.size();) {
    before = jobs_.size();
    Job& job = jobs_.front();
    if (job.entry) return;
    if (job.transferring) {
      const MemberId leader = consensus_.leader();
      if (leader == 0 || consensus_.transferring()) return;
      if (consensus_.leading()) {
        Finish(Refuse(Refusal::kTimedOut));
      } else if (job.change.kind == ChangeKind::kMoveLeader && leader == job.change.id) {
        Finish(absl::OkStatus());
      } else {
        Finish(Refuse(Refusal::kNotLeader));
      }
    } else if (!consensus_.leading()) {
      Finish(Refuse(Refusal::kNotLeader));
    } else if (consensus_.can_change()) {
      Begin(job);
    }
  }
}

bool Steward::DoChores() {
  const Membership& now = consensus_.membership();
  const auto joining = [](const Member& member) { return member.role() == Member::JOINING; };
  if (now.store_id() != 0 && published_.empty() && std::ranges::none_of(now.members(), joining)) {
    return false;
  }
  Membership next = now;
  bool changed = next.store_id() == 0;
  if (changed) next.set_store_id(store_id_);
  for (const auto& [id, said] : std::exchange(published_, {})) {
    if (IsPublished(next, said)) continue;
    Member& member = *FindMember(next, id);
    member.set_name(said.name());
    member.set_incarnation(said.incarnation());
    *member.mutable_client_urls() = said.client_urls();
    if (!said.peer_urls().empty()) *member.mutable_peer_urls() = said.peer_urls();
    changed = true;
  }
  for (const Member& member : now.members()) {
    Membership promoted = next;
    if (!joining(member) || !Promote(promoted, member.id()).ok()) continue;
    consensus_.Change(promoted);
    return true;
  }
  if (changed) consensus_.Change(next);
  return changed;
}

void Steward::Begin(Job& job) {
  MemberChange& change = job.change;
  if (change.kind == ChangeKind::kMoveLeader) {
    if (change.id == 0) change.id = BestSuccessor();
    if (change.id == consensus_.id()) return Finish(absl::OkStatus());
    if (!replication::IsVoter(consensus_.membership(), change.id)) {
      return Finish(Refuse(Refusal::kBadTransferee));
    }
    return BeginTransfer(job, change.id);
  }
  const Result<Membership> next = Plan(change);
  if (!next.ok()) {
    // A new leader has not heard from everybody yet, and a new learner needs a moment.
    const auto refusal = RefusalOf(next.status());
    const bool may_pass = refusal == Refusal::kQuorumAtRisk || refusal == Refusal::kLearnerBehind;
    if (may_pass && consensus_.now() - job.since < consensus_.timing().moment()) return;
    return Finish(next.status());
  }
  if (!FindMember(*next, consensus_.id())) return BeginTransfer(job, BestSuccessor());
  job.entry.emplace().set_index(consensus_.Change(*next));
  job.entry->set_term(consensus_.term());
}

void Steward::BeginTransfer(Job& job, MemberId target) {
  job.transferring = true;
  consensus_.BeginTransfer(target);
}

Result<Membership> Steward::Plan(const MemberChange& change) const {
  Membership next = consensus_.membership();
  Member* member = FindMember(next, change.id);
  if (change.kind == ChangeKind::kAdd) {
    if (member || next.members_size() >= replication::kMaxMembers) {
      return Refuse(Refusal::kTooManyMembers);
    }
    member = next.add_members();
    member->set_id(change.id);
    member->set_role(change.learner ? Member::LEARNER : Member::JOINING);
  }
  if (!member) return Refuse(Refusal::kNoMember);
  if (change.kind == ChangeKind::kPromote) {
    if (member->role() != Member::LEARNER) return Refuse(Refusal::kNotLearner);
    WATCHKV_RETURN_IF_ERROR(Promote(next, change.id));
  } else if (change.kind == ChangeKind::kRemove) {
    if (replication::IsSoleVoter(next, change.id)) return Refuse(Refusal::kLastVoter);
    replication::RemoveMember(next, change.id);
    WATCHKV_RETURN_IF_ERROR(CheckMajority(next));
  } else {
    WATCHKV_RETURN_IF_ERROR(SetPeerUrls(next, *member, change.peer_urls));
    // Nobody may answer at the new URLs, and it would take a majority to put them back.
    if (!replication::IsSoleVoter(next, change.id)) {
      WATCHKV_RETURN_IF_ERROR(CheckMajority(next, /*without=*/change.id));
    }
  }
  return next;
}

absl::Status Steward::Promote(Membership& membership, MemberId id) const {
  // It must hold the present list too, or it could not vote if the leader died now.
  const replication::Index match = consensus_.MatchOf(id);
  const replication::EntryLog& log = consensus_.log();
  if (!consensus_.IsInContact(id) || match < consensus_.applied_membership().index() ||
      match + 1 < log.first() || log.BytesFrom(match + 1) > kCaughtUpBytes) {
    return Refuse(Refusal::kLearnerBehind);
  }
  FindMember(membership, id)->set_role(Member::VOTER);
  return CheckMajority(membership);
}

absl::Status Steward::CheckMajority(const Membership& membership, MemberId without) const {
  const auto counts = [this, without](const Member& member) {
    return replication::Votes(member) && member.id() != without &&
           consensus_.IsInContact(member.id());
  };
  return std::ranges::count_if(membership.members(), counts) >= replication::Majority(membership)
             ? absl::OkStatus()
             : Refuse(Refusal::kQuorumAtRisk);
}

MemberId Steward::BestSuccessor() const {
  MemberId best = 0;
  for (const Member& member : consensus_.membership().members()) {
    const MemberId id = member.id();
    if (id == consensus_.id() || !replication::Votes(member) || !consensus_.IsInContact(id)) {
      continue;
    }
    if (best == 0 || consensus_.MatchOf(id) > consensus_.MatchOf(best)) best = id;
  }
  return best;
}

void Steward::OnApplied() {
  if (jobs_.empty() || !jobs_.front().entry) return;
  const replication::Position& entry = *jobs_.front().entry;
  const replication::Position& applied = consensus_.position();
  if (applied.index() > entry.index()) {
    // A checkpoint has passed over it.
    Finish(Refuse(Refusal::kTimedOut));
  } else if (applied.term() > entry.term()) {
    Finish(Refuse(Refusal::kNotLeader));
  } else if (applied.index() == entry.index()) {
    Finish(applied.term() == entry.term() ? absl::OkStatus() : Refuse(Refusal::kNotLeader));
  }
}

void Steward::ExpireBefore(replication::Milliseconds time, const absl::Status& why) {
  while (!jobs_.empty() && jobs_.front().since < time) Finish(why);
}

void Steward::Finish(const absl::Status& status) {
  OnChanged done = std::move(jobs_.front().done);
  jobs_.pop_front();
  done(status.ok() ? Result<Membership>(consensus_.applied_membership()) : status);
}

}  // namespace watchkv::node
