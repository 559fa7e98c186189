// Durable observers: work that a write leaves behind in the database, shared out among workers.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "watchkv/selector.h"
#include "watchkv/txn.h"
#include "watchkv/types.h"

namespace watchkv::inline client {

struct ObserverOptions {
  // Also mark the selected keys that exist now.
  bool backfill = false;
};

struct ObserverInfo {
  struct FailingKey {
    std::string key;
    std::int64_t failures = 0;
    std::string last_error;
  };

  std::string name;
  std::vector<Selector> selectors;
  // Dirty keys, the claimed and the failing ones included.
  std::int64_t backlog = 0;
  // How long the oldest of them has been dirty.
  std::chrono::milliseconds oldest_age{0};
  std::int64_t workers = 0;
  std::int64_t claimed = 0;
  std::int64_t failing = 0;
  // Up to 10 of the failing keys.
  std::vector<FailingKey> failing_keys;
};

// A key that has changed, once or many times, since it was last handled.
struct DirtyKey {
  // As it is now. If deleted, it has only key and mod_revision.
  KeyValue kv;
  bool deleted = false;
  // Writes that bear it mark no key for this observer. The callback's own writes through the same
  // client do by themselves; another thread or process passes it to Client::WithHold.
  std::string hold;
};

// Handles one key. The transaction commits together with the acknowledgement, at most once for a
// change, and is limited to 1.5 MiB instead of 128 operations. Its `Else` never runs. Anything
// else that the callback does happens at least once.
//
// After an error or a throw nothing is written, and the key is retried with back-off. Once the
// worker has been told to stop, the key is handed back without counting as failed.
using WorkCallback = std::function<absl::Status(const DirtyKey&, Txn&)>;

struct WorkerEvent {
  enum class Type {
    kJoined,
    // The connection broke, a claim lapsed or a completion got no answer. The worker rejoins.
    kLeft,

    // The rest say what came of a callback.
    kCommitted,
    // Another run had handled the change, or the observer is gone. Nothing was written.
    kStale,
    // A condition did not hold. Nothing was written, and the key is handed out again.
    kConflict,
    // The callback failed, or its transaction was refused.
    kFailed,
    // It may have committed. If not, the key is handed out again.
    kUnknown,
  };

  Type type = Type::kJoined;
  std::string key;
  // Why, for kLeft, kFailed and kUnknown.
  absl::Status status;
  // For kCommitted.
  TxnResult txn;
};

struct WorkerOptions {
  // The most keys that this worker has claimed at once, from 1 to 4,096.
  std::uint32_t batch = 16;
  // How long it has for a key before another worker gets it. The wait behind the rest of its
  // batch counts. Zero: 30 s. At least 100 ms.
  std::chrono::milliseconds claim_timeout{0};
  // Runs one event at a time, perhaps on another thread alongside the callback. It must not throw.
  // No callback starts while `batch` earlier ones have yet to be reported here.
  std::function<void(const WorkerEvent&)> on_event;
};

}  // namespace watchkv::inline client
