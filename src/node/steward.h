#pragma once

#include <absl/functional/any_invocable.h>

#include <deque>
#include <map>

#include "replication/consensus.h"

namespace watchkv::node {

struct MemberChange {
  enum class Kind { kAdd, kRemove, kPromote, kUpdate, kMoveLeader };

  Kind kind;
  // For kMoveLeader, zero means whichever voter is best placed.
  replication::MemberId id = 0;
  std::vector<std::string> peer_urls;
  bool learner = false;
};

// Told the members afterwards. With kNotLeader nothing was done, and the leader should be asked.
using OnChanged = absl::AnyInvocable<void(Result<replication::Membership>)>;

// The leader's care of the list of members: one change at a time, and none that would leave the
// cluster without a majority in contact. So a new voter begins as a learner, and is promoted here
// once it has caught up.
class Steward {
 public:
  // `store_id` is used if the cluster has none yet.
  Steward(replication::Consensus& consensus, std::uint64_t store_id)
      : consensus_(consensus), store_id_(store_id) {}

  void Request(MemberChange change, OnChanged done);
  // What a member says of itself.
  void Publish(const replication::Member& member);

  void Run();
  // After each entry.
  void OnApplied();
  // Fails those that began before `time`.
  void ExpireBefore(replication::Milliseconds time, const absl::Status& why);

 private:
  struct Job {
    MemberChange change;
    OnChanged done;
    replication::Milliseconds since;
    // Set once its entry is in the log.
    std::optional<replication::Position> entry;
    bool transferring = false;
  };

  // Whether it has changed anything.
  bool DoChores();
  void Begin(Job& job);
  void BeginTransfer(Job& job, replication::MemberId target);
  Result<replication::Membership> Plan(const MemberChange& change) const;
  absl::Status Promote(replication::Membership& membership, replication::MemberId id) const;
  absl::Status CheckMajority(const replication::Membership& membership,
                             replication::MemberId without = 0) const;
  replication::MemberId BestSuccessor() const;
  void Finish(const absl::Status& status);

  replication::Consensus& consensus_;
  const std::uint64_t store_id_;
  // Only the first is under way.
  std::deque<Job> jobs_;
  std::map<replication::MemberId, replication::Member> published_;
};

// Whether the list already says what `self` would publish.
bool IsPublished(const replication::Membership& membership, const replication::Member& self);

}  // namespace watchkv::node
