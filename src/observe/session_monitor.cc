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

void SessionMonitor::On(const state::SessionEnded& notice) {
  auto ended = sessions_.extract(notice.session);
  if (ended.mapped().on_end) ended.mapped().on_end(notice.reason);
}

Result<std::chrono::milliseconds> SessionMonitor::KeepAlive(std::uint64_t session,
                                                            std::uint64_t snapshot_keys_handled) {
  const auto found = sessions_.find(session);
  if (found == sessions_.end() || found->second.evicting) return Refuse(Refusal::kNoSession);
  Clocks& clocks = found->second;
  const Clock::time_point now = clocks.last_heard = Clock::now();
  if (snapshot_keys_handled > clocks.snapshot_keys_handled) {
    clocks.snapshot_keys_handled = snapshot_keys_handled;
    if (clocks.owing_since) clocks.owing_since = now;
  }
  return std::chrono::floor<std::chrono::milliseconds>(std::max(clocks.deadline(), now) - now);
}

void SessionMonitor::AwaitEnd(std::uint64_t session, OnEnd on_end) {
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return on_end("it ended before its stream began");
  found->second.on_end = std::move(on_end);
}

void SessionMonitor::Check(std::uint64_t session, Clocks& clocks) {
  const Clock::duration left = clocks.deadline() - Clock::now();
  if (left > Clock::duration::zero()) {
    return clocks.alarm.Start(left, [this, session, &clocks] { Check(session, clocks); });
  }
  clocks.evicting = true;
  const bool late = clocks.owing_since && *clocks.owing_since < clocks.last_heard;
  internal::EndSession command;
  command.set_id(session);
  command.set_reason(fmt::format("it {} for {} ms",
                                 late ? "left an event unacknowledged" : "was silent",
                                 clocks.timeout.count()));
  LogWarning(fmt::format("evicting the sync watcher {:x}: {}", session, command.reason()));
  // This can fail only with the disk, and then no write is left to release.
  proposer_.Propose(internal::Command::kEndSession, command.SerializeAsString(),
                    [](const auto&) {});
}

}  // namespace watchkv::observe
