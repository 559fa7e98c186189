#include "node/forwarder.h"

#include <algorithm>

namespace watchkv::node {

void Forwarder::Add(Bundle bundle) {
  const std::size_t weight = bundle.weight();
  auto commands = std::make_shared<const std::string>(std::move(bundle.commands));
  unsent_.push_back({std::move(bundle), std::move(commands), weight, consensus_.now()});
}

void Forwarder::Send(replication::Outbox& outbox, Intake& intake) {
  const replication::MemberId leader = consensus_.leader();
  const bool leading = consensus_.leading();
  // If the last was lost on the way, only a later one can show it.
  if (!leading && unsent_.empty() && !sent_.empty() && sent_.back().term == consensus_.term() &&
      consensus_.now() - last_sent_at_ > consensus_.timing().moment() &&
      std::ranges::any_of(sent_,
                          [](const Pending& one) { return !one.bundle.callbacks.empty(); })) {
    Add({});
  }
  while (!unsent_.empty()) {
    Pending& next = unsent_.front();
    const replication::Term only = next.bundle.only_in_term;
    if (only != 0 && !(leading && only == consensus_.term())) {
      FailFirst(unsent_, Refuse(Refusal::kNotLeader));
      continue;
    }
    if (!leading && (leader == 0 || !outbox.HasRoom(leader))) return;
    const Part part{origin_, next.sequence = ++sequence_, next.bundle.callbacks.size()};
    next.term = consensus_.term();
    if (leading) {
      intake.Add(part, next.commands);
    } else {
      replication::PeerMessage message;
      auto& forward = *message.mutable_forward();
      forward.set_term(next.term);
      forward.set_origin(part.origin);
      forward.set_sequence(part.sequence);
      forward.set_count(part.count);
      forward.set_commands(*next.commands);
      outbox.Send(leader, message);
    }
    last_sent_at_ = consensus_.now();
    sent_.push_back(std::move(next));
    unsent_.pop_front();
  }
}

void Forwarder::OnPart(const Part& part, state::Ticket first) {
  if (part.origin != origin_) return;
  ResendWhile([&](const Pending& pending) { return pending.sequence < part.sequence; });
  if (sent_.empty() || sent_.front().sequence != part.sequence) return;
  callers_.Add(Retire(sent_.front()), first);
  sent_.pop_front();
}

void Forwarder::OnTerm(replication::Term term) {
  ResendWhile([term](const Pending& pending) { return pending.term < term; });
}

void Forwarder::ResendWhile(absl::FunctionRef<bool(const Pending&)> lost) {
  for (auto place = unsent_.begin(); !sent_.empty() && lost(sent_.front()); sent_.pop_front()) {
    if (sent_.front().bundle.callbacks.empty()) continue;
    place = unsent_.insert(place, std::move(sent_.front())) + 1;
  }
}

void Forwarder::ExpireBefore(replication::Milliseconds time) {
  // A leader's own are only slow: they commit, or it stops leading.
  if (consensus_.leading()) return;
  while (!sent_.empty() && sent_.front().since < time) FailFirst(sent_, Refuse(Refusal::kTimedOut));
  while (!unsent_.empty() && unsent_.front().since < time) {
    FailFirst(unsent_, Refuse(Refusal::kNoLeader));
  }
}

void Forwarder::FailSent(const absl::Status& why) {
  while (!sent_.empty()) FailFirst(sent_, why);
}

void Forwarder::FailUnsent(const absl::Status& why) {
  while (!unsent_.empty()) FailFirst(unsent_, why);
}

void Forwarder::FailFirst(std::deque<Pending>& queue, const absl::Status& why) {
  Bundle bundle = Retire(queue.front());
  queue.pop_front();
  callers_.Fail(std::move(bundle), why);
}

Bundle Forwarder::Retire(Pending& pending) {
  stats_.waiting_bytes -= pending.weight;
  return std::move(pending.bundle);
}

}  // namespace watchkv::node
