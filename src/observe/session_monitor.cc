#include "observe/session_monitor.h"

#include <fmt/core.h>

#include "base/log.h"

namespace watchkv::observe {

using net::Clock;

void SessionMonitor::On(const state::SessionAttached& notice) {
  Clocks& clocks = sessions_.try_emplace(notice.session, loop_).first->second;
  clocks.timeout = std::chrono::milliseconds(notice.timeout_ms);
  clocks.last_heard = Clock::now();
  Check(notice.session, clocks);
}

void SessionMonitor::On(const state::SessionMoved& notice) {
  sessions_.at(notice.session).owing_since =
      notice.holding ? std::optional(Clock::now()) : std::nullopt;
}

void SessionMonitor::On(const state::SessionEnded& notice) { sessions_.erase(notice.session); }

Result<std::chrono::milliseconds> SessionMonitor::KeepAlive(std::uint64_t session,
                                                            std::uint64_t snapshot_keys_handled) {
  Clocks* found = Find(session);
  if (!found || found->evicting) return Refuse(Refusal::kNoSession);
  Clocks& clocks = *found;
  snapshot_keys_handled = std::min(snapshot_keys_handled, roll_.SnapshotKeysOf(session));
  const Clock::time_point now = clocks.last_heard = Clock::now();
  if (snapshot_keys_handled > clocks.snapshot_keys_handled) {
    clocks.snapshot_keys_handled = snapshot_keys_handled;
    if (clocks.owing_since) clocks.owing_since = now;
  }
  return std::chrono::floor<std::chrono::milliseconds>(std::max(clocks.deadline(), now) - now);
}

void SessionMonitor::BeginAcknowledgement(const state::HoldToken& token) {
  Clocks* clocks = Find(token.session);
  // Repeating an acknowledgement must not buy more time.
  if (!clocks || token.change <= clocks->acknowledged) return;
  clocks->acknowledged = token.change;
  clocks->committing = true;
  clocks->last_heard = Clock::now();
}

void SessionMonitor::EndAcknowledgement(const state::HoldToken& token) {
  Clocks* clocks = Find(token.session);
  if (!clocks || token.change != clocks->acknowledged || !std::exchange(clocks->committing, false))
    return;
  if (clocks->owing_since) clocks->owing_since = Clock::now();
}

SessionMonitor::Clocks* SessionMonitor::Find(std::uint64_t session) {
  const auto found = sessions_.find(session);
  return found == sessions_.end() ? nullptr : &found->second;
}

void SessionMonitor::Check(std::uint64_t session, Clocks& clocks) {
  const Clock::duration left = clocks.deadline() - Clock::now();
  if (left > Clock::duration::zero()) {
    return clocks.alarm.Start(left, [this, session, &clocks] { Check(session, clocks); });
  }
  clocks.evicting = true;
  ++evictions_;

  internal::EndSession command;
  command.set_id(session);
  command.set_reason(fmt::format("it {} for {} ms",
                                 clocks.late() ? "left an event unacknowledged" : "was silent",
                                 clocks.timeout.count()));
  LogWarning(fmt::format("evicting the sync watcher {:x}: {}", session, command.reason()));
  // This can fail only if this member stops leading, and then the next one starts the clock anew.
  proposer_.Insist(internal::Command::kEndSession, command.SerializeAsString(), [](const auto&) {});
}

}  // namespace watchkv::observe
