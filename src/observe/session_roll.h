#pragma once

#include <map>

#include "node/node.h"
#include "state/effects.h"

namespace watchkv::observe {

// The sync sessions as every member knows them, for the sake of the streams that it serves.
// For its loop's thread only.
class SessionRoll {
 public:
  // Told why, or an empty reason for a clean detach.
  using OnEnd = absl::AnyInvocable<void(const std::string& reason)>;

  explicit SessionRoll(node::Node& node) : node_(node) {}

  void On(const state::SessionAttached& notice) { sessions_.try_emplace(notice.session); }
  void On(const state::SessionEnded& notice);
  // Ends those that `state` does not announce.
  void Reset(const std::vector<state::Notice>& state);
  void FollowLeader(const node::Standing& standing);

  // `on_end` runs at once if the session is over already.
  void AwaitEnd(std::uint64_t session, OnEnd on_end);

  // Handling its snapshot buys a session time, so the leader must know how many keys there are.
  // The first is for the member with the stream, which tells the leader by the second.
  void AddSnapshotKeys(std::uint64_t session, std::uint64_t count);
  void On(const replication::PeerMessage::SnapshotKeys& told);
  std::uint64_t SnapshotKeysOf(std::uint64_t session) const;

 private:
  struct Session {
    OnEnd on_end;
    std::uint64_t snapshot_keys = 0;
  };

  void TellLeader(std::uint64_t id, const Session& session);

  node::Node& node_;
  std::map<std::uint64_t, Session> sessions_;
  replication::MemberId leader_ = 0;
};

}  // namespace watchkv::observe
