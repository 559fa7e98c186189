#pragma once

#include <map>
#include <optional>

#include "replication/entry_log.h"
#include "replication/outbox.h"

namespace watchkv::replication {

// By a member's own clock, which stands still while the member is held up.
using Milliseconds = std::uint64_t;

struct Timing {
  // Long enough for anything that is only a few messages away.
  Milliseconds moment() const { return 5 * heartbeat; }
  // These two are etcd's. The second is how long a request may wait for the cluster.
  Milliseconds until_cut_off() const { return 3 * election; }
  Milliseconds patience() const { return 5000 + 2 * election; }

  Milliseconds heartbeat = 100;
  Milliseconds election = 1000;
};

// What a leader has sent to each other member. libraft says which entries are due, counting only
// entries and repeating itself freely. This sends each once, as fast as the link takes it, and
// knows how much of the log the members still need.
class Followers {
 public:
  // The references must outlive this.
  Followers(EntryLog& log, const Timing& timing, const Milliseconds& now)
      : log_(log), timing_(timing), now_(now) {}

  // Forgets what was sent, since a term has begun or ended.
  void Reset();
  // From now on the followers are these, apart from `self`.
  void Follow(const Membership& membership, MemberId self);

  // libraft wants the entries after `previous` sent, up to `last`. With none, it is a heartbeat.
  void Want(MemberId to, Index previous, Index last);
  // It has found that the log does not go back far enough. The store is at `applied`.
  void WantCheckpoint(MemberId to, Index applied);
  void EndCheckpoint(MemberId to, bool delivered);
  void Hear(MemberId from, const PeerMessage::Appended& appended);
  // It can tell by itself when the entries up to `index` are committed.
  void SpareCommit(MemberId to, Index index);
  void LoseContact(MemberId peer);
  bool IsInContact(MemberId peer) const;

  // With `announce_commit`, a commit that no append carries gets a message of its own.
  absl::Status Send(Outbox& outbox, bool announce_commit);

  // The first entry worth keeping, if `away_bytes` are kept for a member that is out of contact.
  Index FirstNeeded(std::uint64_t away_bytes);

 private:
  struct Follower {
    // Set while its log is known to match ours: the last entry on its way.
    std::optional<Index> sent;
    Index wanted = 0;
    // Set when a message is due: the entry that libraft would have it follow.
    std::optional<Index> due_after;
    Index match = 0;
    Index told_commit = 0;
    std::optional<Milliseconds> heard_at;

    bool checkpoint_due = false;
    bool checkpoint_under_way = false;
    Milliseconds next_checkpoint_at = 0;
    // Set from a checkpoint until it has caught up: the log is kept from here.
    std::optional<Index> pin;
    Milliseconds pin_used_at = 0;
  };

  Follower* Find(MemberId id);
  absl::Status Feed(Outbox& outbox, MemberId to, Follower& follower);
  // Sends one message with entries up to `last` at most, and returns the last one in it.
  Result<Index> SendAppend(Outbox& outbox, MemberId to, Index previous, Index last);

  EntryLog& log_;
  const Timing& timing_;
  const Milliseconds& now_;
  std::map<MemberId, Follower> followers_;
  Index first_needed_ = 0;
};

}  // namespace watchkv::replication
