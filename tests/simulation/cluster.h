#pragma once

#include <functional>
#include <map>
#include <set>

#include "../unit/dice.h"
#include "../unit/scratch_folder.h"
#include "member.h"

namespace watchkv::simulation {

// Members with their real log, store and state machine, on a clock and a network made from a seed.
class Cluster {
 public:
  struct Conditions {
    // A message takes from 1 ms to 1 + jitter, so they overtake each other.
    int jitter_ms = 0;
    int loss_percent = 0;
    // How often a link says that it has no room.
    int full_percent = 0;
    // How long a member may take to get round to what has arrived.
    int lag_ms = 0;
    int checkpoint_ms = 50;
    int tick_ms = 25;
  };

  // The founders get the ids from 1 up, and are started.
  Cluster(unsigned seed, int founders, replication::Consensus::Options options = {});

  Member& operator[](MemberId id) { return members_.at(id); }
  std::vector<MemberId> ids() const;
  // Makes and starts a member that the cluster has been told to expect.
  Member& Join(MemberId id, const replication::Membership& known);
  // The one that leads the newest term, once it has committed in it. Null if there is none.
  Member* Leader();

  Milliseconds now() const { return now_; }
  void After(Milliseconds delay, std::function<void()> event);
  void RunFor(Milliseconds time);
  // Whether `done` came true in that time.
  bool RunUntil(const std::function<bool()>& done, Milliseconds limit = 30'000);

  void Cut(MemberId from, MemberId to) { cuts_.emplace(from, to); }
  void Isolate(MemberId id);
  void Heal() { cuts_.clear(); }
  bool IsCut(MemberId from, MemberId to) const { return cuts_.contains({from, to}); }
  void Carry(MemberId from, MemberId to, const PeerMessage& message);
  void CarryCheckpoint(MemberId from, MemberId to, replication::Term term);

  // Each member reports what it applies and when it leads. Whatever disagrees is a fault.
  void NoteApplied(MemberId by, const replication::Position& position,
                   const store::ChangeBatch& batch);
  void NoteLeader(MemberId id, replication::Term term);
  void Fault(const std::string& what);
  const std::vector<std::string>& faults() const { return faults_; }
  // The newest that any member has shown.
  store::Revision revision() const { return revision_; }
  std::size_t leaders() const { return leaders_.size(); }

  Dice dice;
  Conditions conditions;
  const replication::Consensus::Options options;
  // Sees each message as it is sent.
  std::function<void(MemberId from, MemberId to, const PeerMessage&)> wiretap;
  std::size_t checkpoints_sent = 0;
  std::size_t checkpoints_installed = 0;

 private:
  Member& Make(const node::Founding& founding);

  ScratchFolder folder_;
  Milliseconds now_ = 0;
  std::multimap<Milliseconds, std::function<void()>> events_;
  std::set<std::pair<MemberId, MemberId>> cuts_;
  // By index, a digest of the entry's term and effects.
  std::map<replication::Index, std::size_t> applied_;
  std::map<replication::Term, MemberId> leaders_;
  store::Revision revision_ = 1;
  std::vector<std::string> faults_;
  std::map<MemberId, Member> members_;
};

}  // namespace watchkv::simulation
