#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "replication/membership.h"
#include "state/effects.h"
#include "store/change.h"

namespace watchkv::node {

// A member's place in its cluster, as it last knew it.
struct Standing {
  bool operator==(const Standing&) const = default;
  bool IsLearner(replication::MemberId id) const {
    const replication::Member* member = replication::FindMember(*members, id);
    return member && member->role() == replication::Member::LEARNER;
  }

  replication::Term term = 0;
  // Zero if there is none in sight.
  replication::MemberId leader = 0;
  // It has been without a leader, or stuck behind one, for so long that clients should move.
  bool cut_off = false;
  // There is no other member, so its store is always up to date.
  bool alone = false;
  // As applied. Never null.
  std::shared_ptr<const replication::Membership> members;
};

// What the rest of the server hears from the node, on the node's thread.
class Listener {
 public:
  virtual ~Listener() = default;

  // After each entry, before its writers are answered.
  virtual void OnCommit(const std::shared_ptr<const store::ChangeBatch>& changes,
                        std::vector<state::Notice> notices) = 0;
  // Before any read that depends on it is let through.
  virtual void OnStanding(const Standing& standing) = 0;
  // This member now keeps the cluster's clocks. `notices` would have led to the state of now.
  virtual void OnLead(replication::Term term, std::vector<state::Notice> notices) = 0;
  virtual void OnResign() = 0;

  // Runs `replace` while no other thread is using the replica.
  virtual void WhileStill(absl::FunctionRef<void()> replace) = 0;
  // At the start, and within that: the state is new, and no commit has led to it.
  virtual void OnState(store::RevisionWindow window, std::vector<state::Notice> notices) = 0;
};

}  // namespace watchkv::node
