#pragma once

#include <absl/functional/any_invocable.h>

#include <deque>
#include <map>
#include <set>

#include "replication/consensus.h"

namespace watchkv::node {

// Told OK once this member's store has every write that was acknowledged before it began to wait.
using OnFresh = absl::AnyInvocable<void(absl::Status)>;

// Linearizable reads, with no clock and no disk write. The leader notes how far any member is and
// has a majority confirm, afterwards, that its term is still the newest. The asker then waits until
// it has applied that far. Replies to heartbeats do not count: they may have left before the read.
class ReadBarrier {
 public:
  // `first_id` must be far from any that an earlier run has used.
  ReadBarrier(const replication::Consensus& consensus, std::uint64_t first_id)
      : consensus_(consensus), last_id_(first_id) {}

  void Add(OnFresh done) { waiters_.push_back({std::move(done), consensus_.now()}); }
  void Receive(replication::Outbox& outbox, replication::MemberId from,
               const replication::PeerMessage& message);
  void Send(replication::Outbox& outbox);
  // Tells those for whom enough has been applied.
  void Release();
  // Fails those that began before `time`.
  void ExpireBefore(replication::Milliseconds time, const absl::Status& why);

 private:
  struct Waiter {
    OnFresh done;
    replication::Milliseconds since;
    // The first question asked on its behalf. The answer to any later one does as well.
    std::uint64_t id = 0;
    replication::Index index = 0;
  };
  // The newest question of each member.
  using Questions = std::map<replication::MemberId, std::uint64_t>;
  struct Round {
    replication::Term term;
    replication::Index index;
    Questions questions;
    std::set<replication::MemberId> confirmed;
    replication::Milliseconds probed_at = 0;
  };

  bool CanAnswer() const;
  void Ask(replication::Outbox& outbox);
  void RunRounds(replication::Outbox& outbox);
  void Answer(replication::Outbox& outbox, replication::MemberId to, std::uint64_t id,
              replication::Index index);
  void TakeAnswer(std::uint64_t id, replication::Index index);

  const replication::Consensus& consensus_;
  std::deque<Waiter> waiters_;
  std::uint64_t last_id_;
  replication::Term asked_in_ = 0;
  replication::Milliseconds asked_at_ = 0;

  // The leader's side. One round is out at a time, and questions gather meanwhile.
  Questions questions_;
  std::optional<Round> round_;
  std::uint64_t round_number_ = 0;
};

}  // namespace watchkv::node
