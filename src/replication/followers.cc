#include "replication/followers.h"

namespace watchkv::replication {
namespace {

// A message takes entries until it is this large.
constexpr std::size_t kAppendBytes = 1 << 20;
// The most log that is kept for a member that is answering, and for one that has had a checkpoint.
constexpr std::uint64_t kBytesForSlowMember = 256 << 20;
constexpr std::uint64_t kBytesAfterCheckpoint = 4ULL << 30;
constexpr Milliseconds kPinPatience = 60'000;

}  // namespace

void Followers::Reset() {
  // A checkpoint from an earlier term may still be on its way, and its end will be reported.
  for (auto& [id, follower] : followers_) {
    follower = {.checkpoint_under_way = follower.checkpoint_under_way && !follower.checkpoint_due};
  }
}

void Followers::Follow(const Membership& membership, MemberId self) {
  std::erase_if(followers_, [&](const auto& one) { return !FindMember(membership, one.first); });
  for (const Member& member : membership.members()) {
    if (member.id() != self) followers_.try_emplace(member.id());
  }
}

Followers::Follower* Followers::Find(MemberId id) {
  const auto found = followers_.find(id);
  return found == followers_.end() ? nullptr : &found->second;
}

void Followers::Want(MemberId to, Index previous, Index last) {
  Follower* follower = Find(to);
  if (!follower) return;
  // Two wants in one turn are one run of entries.
  if (!follower->due_after || previous != follower->wanted) follower->due_after = previous;
  follower->wanted = follower->sent ? std::max(follower->wanted, last) : last;
}

void Followers::WantCheckpoint(MemberId to, Index applied) {
  Follower* follower = Find(to);
  // libraft asks again and again, also while the last one is being put in place.
  if (!follower || follower->checkpoint_under_way || now_ < follower->next_checkpoint_at) return;
  if (follower->sent && log_.TermAt(*follower->sent) != 0) return;
  follower->checkpoint_due = follower->checkpoint_under_way = true;
  follower->pin = applied;
}

void Followers::EndCheckpoint(MemberId to, bool delivered) {
  Follower* follower = Find(to);
  if (!follower) return;
  follower->checkpoint_under_way = false;
  follower->next_checkpoint_at = now_ + timing_.election;
  follower->pin_used_at = now_;
  if (!delivered) follower->pin.reset();
}

void Followers::Hear(MemberId from, const PeerMessage::Appended& appended) {
  Follower* follower = Find(from);
  if (!follower) return;
  follower->heard_at = now_;
  if (appended.rejected() != 0) {
    follower->sent.reset();
    follower->due_after.reset();
    return;
  }
  const Index has = std::min(appended.last_index(), log_.last());
  if (has > follower->match) follower->pin_used_at = now_;
  follower->match = std::max(follower->match, has);
  follower->sent = std::max(follower->sent.value_or(0), follower->match);
}

void Followers::SpareCommit(MemberId to, Index index) {
  if (Follower* follower = Find(to)) follower->told_commit = std::max(follower->told_commit, index);
}

void Followers::LoseContact(MemberId peer) {
  if (Follower* follower = Find(peer)) {
    follower->heard_at.reset();
    follower->sent.reset();
  }
}

bool Followers::IsInContact(MemberId peer) const {
  const auto found = followers_.find(peer);
  return found != followers_.end() && found->second.heard_at &&
         now_ - *found->second.heard_at < timing_.election;
}

absl::Status Followers::Send(Outbox& outbox, bool announce_commit) {
  for (auto& [id, follower] : followers_) {
    if (std::exchange(follower.checkpoint_due, false)) outbox.SendCheckpoint(id, log_.term());
    WATCHKV_RETURN_IF_ERROR(Feed(outbox, id, follower));
    const Index commit = std::min(log_.commit(), follower.sent.value_or(0));
    if (!announce_commit || commit <= follower.told_commit) continue;
    PeerMessage message;
    message.mutable_commit()->set_index(follower.told_commit = commit);
    message.mutable_commit()->set_term(log_.TermAt(commit));
    outbox.Send(id, message);
  }
  return absl::OkStatus();
}

absl::Status Followers::Feed(Outbox& outbox, MemberId to, Follower& follower) {
  std::optional<Index> due_after = std::exchange(follower.due_after, std::nullopt);
  if (follower.sent && log_.TermAt(*follower.sent) == 0) follower.sent.reset();
  if (!follower.sent) {
    if (!due_after || log_.TermAt(*due_after) == 0) return absl::OkStatus();
    const Index last = outbox.HasRoom(to) ? follower.wanted : *due_after;
    return SendAppend(outbox, to, *due_after, last).status();
  }
  Index& sent = *follower.sent;
  for (bool owed = due_after.has_value();; owed = false) {
    const bool bulk = sent < follower.wanted && outbox.HasRoom(to);
    if (!bulk && !owed) return absl::OkStatus();
    WATCHKV_ASSIGN_OR_RETURN(sent, SendAppend(outbox, to, sent, bulk ? follower.wanted : sent));
    follower.told_commit = std::max(follower.told_commit, std::min(log_.commit(), sent));
  }
}

Result<Index> Followers::SendAppend(Outbox& outbox, MemberId to, Index previous, Index last) {
  PeerMessage message;
  PeerMessage::Append& append = *message.mutable_append();
  append.set_term(log_.term());
  append.set_previous_index(previous);
  append.set_previous_term(log_.TermAt(previous));
  append.set_commit(log_.commit());
  append.set_keep_from(first_needed_);
  for (std::size_t bytes = 0; previous < last && bytes < kAppendBytes;) {
    WATCHKV_ASSIGN_OR_RETURN(const Entry* entry, log_.Load(++previous));
    *append.add_entries() = *entry;
    bytes += entry->data().size();
  }
  outbox.Send(to, message);
  return previous;
}

Index Followers::FirstNeeded(std::uint64_t away_bytes) {
  first_needed_ = log_.last() + 1;
  for (auto& [id, follower] : followers_) {
    const std::uint64_t bytes =
        IsInContact(id) ? std::max(away_bytes, kBytesForSlowMember) : away_bytes;
    // The entry that it has last is needed too, for its term.
    Index needed = std::max(follower.match, log_.FirstWithin(bytes));
    if (follower.pin && !follower.checkpoint_under_way &&
        (needed == follower.match || now_ - follower.pin_used_at > kPinPatience)) {
      follower.pin.reset();
    }
    if (follower.pin) {
      needed = std::max({*follower.pin, follower.match, log_.FirstWithin(kBytesAfterCheckpoint)});
    } else if (follower.match != 0 && follower.match + 1 < log_.first()) {
      continue;
    }
    first_needed_ = std::min(first_needed_, needed);
  }
  return first_needed_;
}

}  // namespace watchkv::replication
