#pragma once

#include <chrono>
#include <map>

#include "node/proposer.h"
#include "observe/session_roll.h"
#include "state/effects.h"
#include "state/hold_token.h"

namespace watchkv::observe {

// A leader's clocks of the sync sessions: it proposes the eviction of one that falls silent or is
// late with an acknowledgement. For its loop's thread only.
//
// A session's deadline never moves earlier. That is what lets an observer know, by its own clock,
// that it has not been evicted yet.
class SessionMonitor {
 public:
  SessionMonitor(net::EventLoop& loop, node::Node& node, const SessionRoll& roll)
      : loop_(loop), roll_(roll), proposer_(node, loop) {}

  // Every session gets its whole timeout again from a new leader.
  void Lead(replication::Term term) { proposer_.ActForTerm(term); }
  void Resign() { sessions_.clear(); }

  void On(const state::SessionAttached& notice);
  void On(const state::SessionMoved& notice);
  void On(const state::SessionEnded& notice);

  // Takes a sign of life, and returns the time left. Fails with kNoSession.
  Result<std::chrono::milliseconds> KeepAlive(std::uint64_t session,
                                              std::uint64_t snapshot_keys_handled);
  // Around the commit of an acknowledgement, so that time the server takes is not the observer's.
  void BeginAcknowledgement(const state::HoldToken& token);
  void EndAcknowledgement(const state::HoldToken& token);

  std::uint64_t evictions() const { return evictions_; }

 private:
  struct Clocks {
    explicit Clocks(net::EventLoop& loop) : alarm(loop) {}

    // What it owes will run out before its silence does.
    bool late() const { return owing_since && !committing && *owing_since < last_heard; }
    net::Clock::time_point deadline() const {
      return (late() ? *owing_since : last_heard) + timeout;
    }

    std::chrono::milliseconds timeout{};
    net::Clock::time_point last_heard;
    // Set while it holds keys: when that began, or when it last acknowledged.
    std::optional<net::Clock::time_point> owing_since;
    std::uint64_t snapshot_keys_handled = 0;
    // The furthest that it has acknowledged, and whether that is still being committed.
    store::ChangeId acknowledged;
    bool committing = false;
    bool evicting = false;
    net::Timer alarm;
  };

  Clocks* Find(std::uint64_t session);
  void Check(std::uint64_t session, Clocks& clocks);

  net::EventLoop& loop_;
  const SessionRoll& roll_;
  node::Proposer proposer_;
  std::map<std::uint64_t, Clocks> sessions_;
  std::uint64_t evictions_ = 0;
};

}  // namespace watchkv::observe
