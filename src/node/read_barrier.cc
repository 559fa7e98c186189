#include "node/read_barrier.h"

#include <algorithm>

namespace watchkv::node {

using replication::MemberId;
using replication::Outbox;
using replication::PeerMessage;

// A read also needs the store's id, which the first leader chooses.
bool ReadBarrier::CanAnswer() const {
  return consensus_.established() && consensus_.applied_membership().store_id() != 0;
}

void ReadBarrier::Receive(Outbox& outbox, MemberId from, const PeerMessage& message) {
  const replication::Term term = consensus_.term();
  if (message.has_probe() && message.probe().term() == term) {
    PeerMessage reply;
    *reply.mutable_confirm() = message.probe();
    outbox.Send(from, reply);
  } else if (message.has_confirm() && round_ && message.confirm().term() == round_->term &&
             message.confirm().number() == round_number_) {
    round_->confirmed.insert(from);
  } else if (message.has_read_index()) {
    TakeAnswer(message.read_index().id(), message.read_index().index());
  } else if (message.has_ask_index() && consensus_.leading()) {
    // A voter's question confirms our term as of its own reads, and two of three are a majority.
    const replication::Membership& members = consensus_.membership();
    if (CanAnswer() && message.ask_index().term() == term && replication::IsVoter(members, from) &&
        replication::Majority(members) <= 2 &&
        consensus_.furthest_applied() == consensus_.commit()) {
      return Answer(outbox, from, message.ask_index().id(), consensus_.commit());
    }
    questions_[from] = message.ask_index().id();
  }
}

void ReadBarrier::Send(Outbox& outbox) {
  Ask(outbox);
  RunRounds(outbox);
}

void ReadBarrier::Ask(Outbox& outbox) {
  const MemberId leader = consensus_.leader();
  if (waiters_.empty() || waiters_.back().index != 0 || leader == 0) return;
  const bool overdue = asked_in_ != consensus_.term() ||
                       consensus_.now() - asked_at_ >= consensus_.timing().heartbeat;
  if (waiters_.back().id != 0 && !overdue) return;
  ++last_id_;
  for (auto waiter = waiters_.rbegin(); waiter != waiters_.rend() && waiter->id == 0; ++waiter) {
    waiter->id = last_id_;
  }
  asked_in_ = consensus_.term();
  asked_at_ = consensus_.now();
  if (consensus_.leading()) {
    questions_[leader] = last_id_;
    return;
  }
  PeerMessage message;
  message.mutable_ask_index()->set_id(last_id_);
  message.mutable_ask_index()->set_term(asked_in_);
  outbox.Send(leader, message);
}

void ReadBarrier::RunRounds(Outbox& outbox) {
  if (!consensus_.leading()) questions_.clear();
  if (round_ && !(consensus_.leading() && round_->term == consensus_.term())) round_.reset();
  const replication::Membership& members = consensus_.membership();
  const auto votes = [&members](MemberId id) { return replication::IsVoter(members, id); };
  while (round_ || (!questions_.empty() && CanAnswer())) {
    if (!round_) {
      ++round_number_;
      round_ = {consensus_.term(),
                consensus_.furthest_applied(),
                std::exchange(questions_, {}),
                {consensus_.id()}};
    }
    if (std::ranges::count_if(round_->confirmed, votes) < replication::Majority(members)) break;
    // An index that is not yet committed may never be reached, if this term ends.
    if (round_->index > consensus_.commit()) return;
    for (const auto& [asker, id] : round_->questions) Answer(outbox, asker, id, round_->index);
    round_.reset();
  }
  if (!round_ || (round_->probed_at != 0 &&
                  consensus_.now() - round_->probed_at < consensus_.timing().heartbeat)) {
    return;
  }
  round_->probed_at = consensus_.now();
  PeerMessage message;
  message.mutable_probe()->set_term(round_->term);
  message.mutable_probe()->set_number(round_number_);
  for (const replication::Member& member : members.members()) {
    if (replication::Votes(member) && !round_->confirmed.contains(member.id())) {
      outbox.Send(member.id(), message);
    }
  }
}

void ReadBarrier::Answer(Outbox& outbox, MemberId to, std::uint64_t id, replication::Index index) {
  if (to == consensus_.id()) return TakeAnswer(id, index);
  PeerMessage message;
  message.mutable_read_index()->set_id(id);
  message.mutable_read_index()->set_index(index);
  outbox.Send(to, message);
}

void ReadBarrier::TakeAnswer(std::uint64_t id, replication::Index index) {
  if (id > last_id_) return;
  for (Waiter& waiter : waiters_) {
    if (waiter.id == 0 || waiter.id > id) break;
    if (waiter.index == 0) waiter.index = index;
  }
}

void ReadBarrier::Release() {
  for (; !waiters_.empty() && waiters_.front().index != 0 &&
         waiters_.front().index <= consensus_.position().index();
       waiters_.pop_front()) {
    waiters_.front().done(absl::OkStatus());
  }
}

void ReadBarrier::ExpireBefore(replication::Milliseconds time, const absl::Status& why) {
  for (; !waiters_.empty() && waiters_.front().since < time; waiters_.pop_front()) {
    waiters_.front().done(why);
  }
}

}  // namespace watchkv::node
