// What the state machine tells the world outside, once its entry has been committed to the store.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"
#include "internal/storage.pb.h"
#include "state/reply.h"

namespace watchkv::state {

// Names a command: its entry's index, then its place in the entry. Tickets rise in log order.
using Ticket = std::uint64_t;

constexpr Ticket FirstTicketOf(std::uint64_t entry_index) { return entry_index << 22; }

struct Answer {
  Ticket ticket;
  Result<Reply> outcome;
};

struct SessionAttached {
  std::uint64_t session;
  std::uint32_t timeout_ms;
};

// The session has begun to hold keys, or has acknowledged some.
struct SessionMoved {
  std::uint64_t session;
  bool holding;
};

struct SessionEnded {
  std::uint64_t session;
  // Empty for a clean detach.
  std::string reason;
};

struct ObserverCreated {
  internal::Observer observer;
};

struct ObserverDeleted {
  std::uint64_t observer;
};

// When a key is dirty, and since when. See internal.DirtyKey.
struct Dirtiness {
  Ticket generation = 0;
  store::Revision revision = 0;
  std::int64_t since_unix_ms = 0;
};

struct KeyMarked {
  std::uint64_t observer;
  std::string key;
  Dirtiness dirtiness;
};

struct KeyCleaned {
  std::uint64_t observer;
  std::string key;
};

struct LeaseGranted {
  std::int64_t lease;
  std::int64_t ttl_seconds;
  Ticket grant;
  // Set for a lease from an earlier term that has not been renewed since.
  std::optional<std::int64_t> remaining_ms;
};

struct LeaseEnded {
  std::int64_t lease;
};

using Notice = std::variant<LeaseGranted, LeaseEnded, SessionAttached, SessionMoved, SessionEnded,
                            ObserverCreated, ObserverDeleted, KeyMarked, KeyCleaned>;

struct Effects {
  // A write that waits is answered with a later entry.
  std::vector<Answer> answers;
  std::vector<Notice> notices;
};

}  // namespace watchkv::state
