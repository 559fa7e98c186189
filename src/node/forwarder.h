#pragma once

#include <deque>

#include "node/callers.h"
#include "node/intake.h"
#include "replication/consensus.h"

namespace watchkv::node {

// Gets this member's writes into the log, through whoever leads, and never twice.
//
// A bundle is sent for one term, under a rising number, and a leader takes numbers only in order.
// So once a later term or a later number has been applied without it, the bundle is certain never
// to be, and is sent again. Until then its outcome is unknown.
class Forwarder {
 public:
  Forwarder(const replication::Consensus& consensus, Callers& callers, WriteStats& stats,
            std::uint64_t origin)
      : consensus_(consensus), callers_(callers), stats_(stats), origin_(origin) {}

  void Add(Bundle bundle);
  bool idle() const { return unsent_.empty() && sent_.empty(); }
  // A leader's own go into `intake`.
  void Send(replication::Outbox& outbox, Intake& intake);

  // The part is about to be applied, with the tickets from `first` on.
  void OnPart(const Part& part, state::Ticket first);
  // An entry of this term has been.
  void OnTerm(replication::Term term);

  // Gives up those that began before `time`.
  void ExpireBefore(replication::Milliseconds time);
  // The first is for those that may yet be applied.
  void FailSent(const absl::Status& why);
  void FailUnsent(const absl::Status& why);

 private:
  struct Pending {
    Bundle bundle;
    // Taken from the bundle, to share with the intake.
    std::shared_ptr<const std::string> commands;
    std::size_t weight;
    replication::Milliseconds since;
    std::uint64_t sequence = 0;
    replication::Term term = 0;
  };

  // Takes the bundle out.
  Bundle Retire(Pending& pending);
  void FailFirst(std::deque<Pending>& queue, const absl::Status& why);
  void ResendWhile(absl::FunctionRef<bool(const Pending&)> lost);

  const replication::Consensus& consensus_;
  Callers& callers_;
  WriteStats& stats_;
  const std::uint64_t origin_;
  std::deque<Pending> unsent_;
  // In sequence.
  std::deque<Pending> sent_;
  std::uint64_t sequence_ = 0;
  replication::Milliseconds last_sent_at_ = 0;
};

}  // namespace watchkv::node
