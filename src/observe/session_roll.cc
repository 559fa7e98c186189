#include "observe/session_roll.h"

namespace watchkv::observe {

void SessionRoll::On(const state::SessionEnded& notice) {
  auto ended = sessions_.extract(notice.session);
  if (ended.mapped().on_end) ended.mapped().on_end(notice.reason);
}

void SessionRoll::Reset(const std::vector<state::Notice>& state) {
  auto before = std::exchange(sessions_, {});
  for (const state::Notice& notice : state) {
    const auto* attached = std::get_if<state::SessionAttached>(&notice);
    if (!attached) continue;
    auto known = before.extract(attached->session);
    sessions_[attached->session] = known ? std::move(known.mapped()) : Session();
  }
  for (auto& [id, session] : before) {
    if (session.on_end) session.on_end("it ended while this member was behind");
  }
}

void SessionRoll::FollowLeader(const node::Standing& standing) {
  if (std::exchange(leader_, standing.leader) == standing.leader) return;
  for (const auto& [id, session] : sessions_) TellLeader(id, session);
}

void SessionRoll::AwaitEnd(std::uint64_t session, OnEnd on_end) {
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return on_end("it ended before its stream began");
  found->second.on_end = std::move(on_end);
}

void SessionRoll::AddSnapshotKeys(std::uint64_t session, std::uint64_t count) {
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return;
  found->second.snapshot_keys += count;
  TellLeader(session, found->second);
}

void SessionRoll::On(const replication::PeerMessage::SnapshotKeys& told) {
  const auto found = sessions_.find(told.session());
  if (found == sessions_.end()) return;
  found->second.snapshot_keys = std::max(found->second.snapshot_keys, told.total());
}

std::uint64_t SessionRoll::SnapshotKeysOf(std::uint64_t session) const {
  const auto found = sessions_.find(session);
  return found == sessions_.end() ? 0 : found->second.snapshot_keys;
}

void SessionRoll::TellLeader(std::uint64_t id, const Session& session) {
  if (leader_ == 0 || leader_ == node_.id() || session.snapshot_keys == 0) return;
  replication::PeerMessage message;
  message.mutable_snapshot_keys()->set_session(id);
  message.mutable_snapshot_keys()->set_total(session.snapshot_keys);
  node_.Tell(leader_, std::move(message));
}

}  // namespace watchkv::observe
