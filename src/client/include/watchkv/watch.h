#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "watchkv/txn.h"
#include "watchkv/types.h"

namespace watchkv::inline client {

// A place in one store's history. Save all its fields to go on in another process.
struct Cursor {
  std::uint64_t store_id = 0;
  Revision revision = 0;
  std::uint32_t index = 0;
  bool in_snapshot = false;
};

enum class WatchMode {
  // Each change exactly once.
  kEvery,
  // Batches with the newest change to each key, an interval apart, each ended by kProgress.
  // Overtaken by compaction, it gets kReset and a snapshot.
  kLatest,
  // As kEvery, but a write's reply, and later writes to its keys, wait until the callback has
  // returned. After kLost it attaches again, with kReset and a snapshot. It starts now, so it
  // takes neither `from` nor `resume`.
  kSync,
};

struct WatchOptions {
  enum class Filter { kAll, kPutsOnly, kDeletesOnly };

  WatchMode mode = WatchMode::kEvery;
  // The first revision to deliver. Zero: the next one.
  Revision from = 0;
  // First deliver the selected keys as they are now, as puts. Not with `from`.
  bool snapshot = false;
  // Go on from an earlier watch that had the same selectors and options.
  std::optional<Cursor> resume;
  // If compaction overtakes the watch or the store is replaced, go on with kReset and a snapshot
  // instead of ending.
  bool resync = false;
  // Applies to changes, not to the snapshot.
  Filter filter = Filter::kAll;
  bool keys_only = false;
  // Fill WatchEvent::previous.
  bool previous = false;
  // Leave out puts that did not change the value.
  bool skip_unchanged = false;
  // Deliver kProgress after each batch of whole revisions, and every `progress_interval` while
  // only other keys change. kLatest always does.
  bool progress = false;
  // Zero: the server's default.
  std::chrono::milliseconds progress_interval{0};

  // kLatest: how long a batch gathers. Zero: 100 ms.
  std::chrono::milliseconds interval{0};
  // kSync: how long writers wait for one event before the watch is evicted. The callback has nine
  // tenths of it. Zero: 2 s. From 100 ms to 60 s.
  std::chrono::milliseconds ack_timeout{0};
  // kSync: told of a loss before writers are released, even while the callback is stuck, and so
  // perhaps on another thread at the same time. It must not throw. kLost follows.
  std::function<void(const absl::Status&)> on_lost;
};

struct WatchEvent {
  enum class Type {
    kPut,
    kDelete,
    // Attached, and any snapshot is through. Comes once, and again only after a kReset.
    kSynced,
    // Every change up to `revision` has been delivered.
    kProgress,
    // Forget the keys received so far: a new snapshot follows.
    kReset,
    // The connection broke for the reason in `status`. Changes are late, not lost. Not in kSync.
    kDisconnected,
    kReconnected,
    // kSync: writers no longer wait for this watch, for the reason in `status`.
    kLost,
    // What came of the transaction filled for the event before: `txn`, or else a `status` that is
    // kAborted if it was stale, kUnknown if it got no verdict, and any other if it was refused.
    kTxnResult,
    // The last event, with the reason in `status`: kOutOfRange if compaction overtook the watch,
    // kFailedPrecondition if the server now holds another store, kPermissionDenied or
    // kUnauthenticated if the user may no longer watch, or the callback's failure.
    // Detaching does not send it.
    kEnded,
  };

  Type type = Type::kPut;
  // Of the put or delete, or the one that kSynced or kProgress has reached.
  Revision revision = 0;
  // A delete fills only key and mod_revision.
  KeyValue kv;
  std::optional<KeyValue> previous;
  // The put is part of a snapshot, not a change.
  bool snapshot = false;
  // The delete was the expiry of the key's lease.
  bool expired = false;
  // The revision goes on after this put or delete. Always set in a snapshot and in a kLatest
  // batch, which end with a mark.
  bool more = false;
  // kSync: the token for Client::WithHold.
  std::string hold;
  // With kSynced and kProgress: for WatchOptions::resume.
  Cursor cursor;
  absl::Status status;
  TxnResult txn;
};

// Runs on the watch's own thread, one event at a time, perhaps before Client::Watch returns.
// It may block, which holds back this watch alone, and may use the client. If it throws,
// the event is not acknowledged and the watch ends.
//
// In kSync, a write that it makes through the same Client or a copy bears the event's hold.
using WatchCallback = std::function<void(const WatchEvent&)>;

// The same, but an error ends the watch as a throw does. For a put or delete in kSync, it
// may fill a transaction, which commits with the acknowledgement and has no limit on operations.
using WatchTxnCallback = std::function<absl::Status(const WatchEvent&, Txn&)>;

// Keeps a watch attached, even if its Client is gone. Destroying it or assigning to it detaches.
class [[nodiscard]] WatchHandle {
 public:
  WatchHandle();
  WatchHandle(WatchHandle&& other) noexcept;
  WatchHandle& operator=(WatchHandle&& other) noexcept;
  ~WatchHandle();

  // No callback starts after this returns. It waits for one that is running, unless called from
  // it, so hold no lock that the callback takes. Safe from any thread, any number of times.
  // In kSync it then releases the writers that wait.
  void Detach();

  // kSync: whether the callback has handled every write that has returned. True from kSynced until
  // a loss. It reads only a clock, so it is cheap, and is right even in a process that was frozen
  // and has yet to hear of its loss. A cache calls it before serving. False in other modes.
  bool Fresh() const;

 private:
  friend class Client;
  class Thread;

  std::unique_ptr<Thread> thread_;
};

}  // namespace watchkv::inline client
