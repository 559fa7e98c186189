#pragma once

#include <chrono>
#include <map>

#include "node/proposer.h"
#include "state/effects.h"

namespace watchkv::observe {

// The clocks of the sync sessions: it proposes the eviction of one that falls silent or is late
// with an acknowledgement. For its loop's thread only.
//
// A session's deadline never moves earlier. That is what lets an observer know, by its own clock,
// that it has not been evicted yet.
class SessionMonitor {
 public:
  // Told why, or an empty reason for a clean detach.
  using OnEnd = absl::AnyInvocable<void(const std::string& reason)>;

  SessionMonitor(net::EventLoop& loop, node::Node& node) : loop_(loop), proposer_(node, loop) {}

  void On(const state::SessionAttached& notice);
  void On(const state::SessionMoved& notice);
  void On(const state::SessionEnded& notice);

  // Takes a sign of life, and returns the time left. Fails with kNoSession.
  Result<std::chrono::milliseconds> KeepAlive(std::uint64_t session,
                                              std::uint64_t snapshot_keys_handled);
  // `on_end` runs at once if the session is over already.
  void AwaitEnd(std::uint64_t session, OnEnd on_end);

 private:
  struct Clocks {
    explicit Clocks(net::EventLoop& loop) : alarm(loop) {}

    net::Clock::time_point deadline() const {
      return std::min(last_heard, owing_since.value_or(last_heard)) + timeout;
    }

    std::chrono::milliseconds timeout{};
    net::Clock::time_point last_heard;
    // Set while it holds keys: when that began, or when it last acknowledged.
    std::optional<net::Clock::time_point> owing_since;
    std::uint64_t snapshot_keys_handled = 0;
    bool evicting = false;
    net::Timer alarm;
    OnEnd on_end;
  };

  void Check(std::uint64_t session, Clocks& clocks);

  net::EventLoop& loop_;
  node::Proposer proposer_;
  std::map<std::uint64_t, Clocks> sessions_;
};

}  // namespace watchkv::observe
