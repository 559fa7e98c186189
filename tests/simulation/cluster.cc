#include "cluster.h"

#include <fmt/core.h>

#include "base/log_options.h"

namespace watchkv::simulation {

Cluster::Cluster(unsigned seed, int founders, replication::Consensus::Options consensus)
    : dice(seed), options(consensus) {
  WATCHKV_CHECK(ConfigureLog({.level = LogLevel::kWarning}).ok());
  node::Founding founding{.cluster_id = 1};
  for (int id = 1; id <= founders; ++id) {
    replication::Member& member = *founding.members.add_members();
    member.set_id(id);
    member.set_role(replication::Member::VOTER);
    member.add_peer_urls(std::to_string(id));
  }
  for (founding.member_id = 1; std::cmp_less_equal(founding.member_id, founders);
       ++founding.member_id) {
    Make(founding);
  }
}

Member& Cluster::Make(const node::Founding& founding) {
  const MemberId id = founding.member_id;
  Member& member =
      members_.try_emplace(id, *this, folder_.path() / std::to_string(id), founding).first->second;
  member.Start();
  return member;
}

Member& Cluster::Join(MemberId id, const replication::Membership& known) {
  return Make({.cluster_id = 1, .member_id = id, .members = known, .joining = true});
}

std::vector<MemberId> Cluster::ids() const {
  std::vector<MemberId> ids;
  ids.reserve(members_.size());
  for (const auto& [id, member] : members_) ids.push_back(id);
  return ids;
}

Member* Cluster::Leader() {
  if (leaders_.empty()) return nullptr;
  Member& newest = members_.at(leaders_.rbegin()->second);
  return newest.up() && newest.consensus().established() ? &newest : nullptr;
}

void Cluster::After(Milliseconds delay, std::function<void()> event) {
  events_.emplace(now_ + delay, std::move(event));
}

void Cluster::RunFor(Milliseconds time) {
  const Milliseconds end = now_ + time;
  while (!events_.empty() && events_.begin()->first <= end) {
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    next.mapped()();
  }
  now_ = end;
}

bool Cluster::RunUntil(const std::function<bool()>& done, Milliseconds limit) {
  for (const Milliseconds end = now_ + limit; !done(); RunFor(1)) {
    if (now_ >= end) return false;
  }
  return true;
}

void Cluster::Isolate(MemberId id) {
  for (const MemberId other : ids()) {
    Cut(id, other);
    Cut(other, id);
  }
}

void Cluster::Carry(MemberId from, MemberId to, const PeerMessage& message) {
  if (wiretap) wiretap(from, to, message);
  if (IsCut(from, to) || dice.Below(100) < conditions.loss_percent) return;
  After(1 + dice.Below(conditions.jitter_ms + 1), [this, from, to, copy = message]() mutable {
    if (members_.contains(to)) members_.at(to).Receive(from, copy);
  });
}

void Cluster::CarryCheckpoint(MemberId from, MemberId to, replication::Term term) {
  ++checkpoints_sent;
  Member& sender = members_.at(from);
  const auto delay = [this] { return 1 + dice.Below(conditions.checkpoint_ms); };
  sender.After(delay(), [=, this, &sender] {
    const disk::Path copy = folder_.path() / fmt::format("{}-{}-{}", from, to, now_);
    WATCHKV_CHECK(sender.replica().database().Share()->Checkpoint(copy).ok());
    const Milliseconds on_its_way = delay();
    const bool arrives = members_.contains(to) && !IsCut(from, to) && !dice.OneIn(10);
    After(on_its_way, [=, this] {
      if (arrives) members_.at(to).ReceiveCheckpoint(from, term, copy);
      std::filesystem::remove_all(copy);
    });
    sender.After(on_its_way, [=, &sender] { sender.participant().EndCheckpoint(to, arrives); });
  });
}

void Cluster::NoteApplied(MemberId by, const replication::Position& position,
                          const store::ChangeBatch& batch) {
  std::string effects =
      fmt::format("{} {} {}", position.term(), batch.window.current, batch.window.compacted);
  for (const store::Change& change : batch.changes) store::AppendRecord(effects, 1, change.record);
  const std::size_t digest = std::hash<std::string>()(effects);
  if (applied_.emplace(position.index(), digest).first->second != digest) {
    Fault(fmt::format("member {} has applied another entry {}", by, position.index()));
  }
  revision_ = std::max(revision_, batch.window.current);
}

void Cluster::NoteLeader(MemberId id, replication::Term term) {
  if (leaders_.emplace(term, id).first->second != id) {
    Fault(fmt::format("term {} has two leaders", term));
  }
}

void Cluster::Fault(const std::string& what) {
  faults_.push_back(fmt::format("at {} ms: {}", now_, what));
}

}  // namespace watchkv::simulation
