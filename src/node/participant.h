#pragma once

#include <atomic>
#include <mutex>

#include "node/forwarder.h"
#include "node/listener.h"
#include "node/read_barrier.h"
#include "node/replica.h"
#include "node/steward.h"

namespace watchkv::node {

// All that one member does in its cluster, with no thread, socket or clock of its own, so that a
// simulation can run it as well as Node does. After any input, call Turn. For one thread.
class Participant final : private Replica::Audience {
 public:
  // `self` is what to publish; its peer URLs only if they should replace the listed ones.
  Participant(Replica& replica, replication::Outbox& outbox, Listener& listener,
              replication::Member self, std::uint64_t seed);

  // True if Turn had better wait a moment for another write.
  bool Propose(Bundle bundle);
  void AwaitFresh(OnFresh done) { reads_.Add(std::move(done)); }
  void Change(MemberChange change, OnChanged done);

  void Advance(replication::Milliseconds elapsed, std::int64_t unix_ms);
  void Receive(replication::MemberId from, replication::PeerMessage& message);
  // See Consensus for these.
  void LoseContact(replication::MemberId peer) { consensus_.LoseContact(peer); }
  void EndCheckpoint(replication::MemberId to, bool delivered);
  // `checkpoint` is what Replica::Stage gave.
  void OfferCheckpoint(replication::MemberId from, replication::Term term,
                       replication::Consensus::Stored checkpoint);

  // Sends, syncs, applies and answers, with at most one sync of entries. True if there is more.
  bool Turn();

  // These three are safe from any thread.
  Standing standing() const;
  bool alone() const { return alone_; }
  // The disk has failed. The member takes no more part, and refuses every write.
  bool failed() const { return failed_; }

 private:
  void OnPart(const Part& part, state::Ticket first) override { forwarder_.OnPart(part, first); }
  bool Awaits(state::Ticket ticket) const override { return callers_.Has(ticket); }

  absl::Status Work();
  absl::Status Offer();
  bool CanSubmit() const;
  absl::Status SendAll();
  absl::Status ApplySome();
  void NoteTerm();
  void PublishSelf();
  void Report();
  void Expire();
  absl::Status TrimLog();
  void Check(const absl::Status& status);

  Replica& replica_;
  replication::Consensus& consensus_;
  replication::Outbox& outbox_;
  Listener& listener_;
  replication::Member self_;
  Callers callers_;
  Forwarder forwarder_;
  ReadBarrier reads_;
  Steward steward_;
  Intake intake_;
  // The term that the intake is for; zero unless this member leads.
  replication::Term intake_term_ = 0;
  // The term that the listener was told to lead.
  replication::Term led_term_ = 0;

  // Other threads need the lock; this one only to change it.
  mutable std::mutex standing_mutex_;
  Standing standing_;
  std::atomic<bool> alone_ = false;
  absl::Status failure_;
  std::atomic<bool> failed_ = false;
  std::int64_t unix_ms_ = 0;
  // When it last had a leader that it could reach, and was keeping up with.
  replication::Milliseconds well_at_;
  replication::Milliseconds applied_at_ = 0;
  replication::Milliseconds next_publish_ = 0;
  replication::Milliseconds next_trim_ = 0;
};

}  // namespace watchkv::node
