// Who watches what, who holds which writers, and what a key has been.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "watchkv/cluster.h"
#include "watchkv/selector.h"
#include "watchkv/types.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

// A user other than root gets only the watchers and sessions whose every selector they may read,
// and no other user's name or address. Totals count all, whatever is asked for.
struct InspectOptions {
  // Unless empty, only those that select this key.
  std::string key;
  // Zero: 100. At most 1,000.
  std::uint32_t limit = 0;
};

struct WatcherInfo {
  // kLock: a call that waits for a lock or in an election, or that observes an election.
  enum class Api { kNative, kEtcd, kLock };
  // kGathering: a kLatest watcher is letting its interval pass.
  enum class State { kLive, kBehind, kSnapshot, kGathering };

  // The client's, with its port; or "unix".
  std::string address;
  std::string user;
  Api api = Api::kNative;
  // It came as JSON or an event stream.
  bool http = false;
  // The first 8, with each key cut at 256 bytes. `abridged` says that something was left out.
  std::vector<Selector> selectors;
  bool abridged = false;
  WatchMode mode = WatchMode::kEvery;
  // For kSync: see SessionInfo.
  std::uint64_t session = 0;
  State state = State::kLive;
  // How many of the store's revisions have yet to be looked through for it.
  std::int64_t lag = 0;
};

// The watchers that have called one member.
struct MemberWatchers {
  std::string endpoint;
  // Why it did not answer. Then only `id` and `name` are known.
  absl::Status failure;
  MemberId id = 0;
  std::string name;

  // Totals. Those that are behind include those in a snapshot.
  std::int64_t every = 0;
  std::int64_t latest = 0;
  std::int64_t sync = 0;
  std::int64_t behind = 0;
  std::int64_t max_lag = 0;

  // The furthest behind first.
  std::vector<WatcherInfo> watchers;
  // The limit left some out.
  bool more = false;
};

// A sync watcher as the whole cluster knows it. It outlasts a broken stream until its deadline.
struct SessionInfo {
  struct HeldKey {
    std::string key;
    std::int64_t waiting_writers = 0;
  };

  std::uint64_t id = 0;
  // These three are as in WatcherInfo.
  std::string user;
  std::vector<Selector> selectors;
  bool abridged = false;
  std::chrono::milliseconds ack_timeout{0};
  // Not yet acknowledged. Each holds its key, and the reply to its write.
  std::int64_t held_changes = 0;
  Revision oldest_held_revision = 0;
  // Later writes that cannot run until it acknowledges.
  std::int64_t waiting_writers = 0;
  // Up to 10: those with the most waiting writers, then those held longest.
  std::vector<HeldKey> held_keys;
};

struct SessionList {
  // Totals.
  std::int64_t count = 0;
  std::int64_t held_changes = 0;
  std::int64_t waiting_writers = 0;

  // Those with the most waiting writers first.
  std::vector<SessionInfo> sessions;
  // The limit left some out.
  bool more = false;
};

struct HistoryOptions {
  // Give no version newer than this. Zero: the newest.
  Revision revision = 0;
  // Versions per page. Zero: 100. At most 10,000; a page also ends after about 1 MiB.
  std::uint32_t limit = 0;
  // Give only each version's type, key and revision.
  bool keys_only = false;
};

struct HistoryPage {
  // Puts and deletes, newest first.
  std::vector<WatchEvent> versions;
  // The next page's HistoryOptions::revision. Zero on the last page.
  Revision next_revision = 0;
  // Versions that were no longer current at this revision are gone. Zero: none is.
  Revision compacted_revision = 0;
};

}  // namespace watchkv::inline client
