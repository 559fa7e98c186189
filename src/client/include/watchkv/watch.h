#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "watchkv/types.h"

namespace watchkv::inline client {

// A place in one store's history. Save all its fields to go on in another process.
struct Cursor {
  std::uint64_t store_id = 0;
  Revision revision = 0;
  std::uint32_t index = 0;
  bool in_snapshot = false;
};

struct WatchOptions {
  enum class Filter { kAll, kPutsOnly, kDeletesOnly };

  // The first revision to deliver. Zero: the next one.
  Revision from = 0;
  // First deliver the selected keys as they are now, as puts. Not with `from`.
  bool snapshot = false;
  // Go on from an earlier watch that had the same selectors and options.
  std::optional<Cursor> resume;
  // Applies to changes, not to the snapshot.
  Filter filter = Filter::kAll;
  bool keys_only = false;
  // Fill WatchEvent::previous.
  bool previous = false;
  // Leave out puts that did not change the value.
  bool skip_unchanged = false;
  // Deliver kProgress after each batch of whole revisions, and every `progress_interval` while
  // only other keys change.
  bool progress = false;
  // Zero: the server's default.
  std::chrono::milliseconds progress_interval{0};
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
    // The connection broke for the reason in `status`. Changes are late, not lost.
    kDisconnected,
    kReconnected,
    // The last event, with the reason in `status`: kOutOfRange if compaction overtook the watch,
    // kFailedPrecondition if the server now holds another store. Detaching does not send it.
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
  // With kSynced and kProgress: for WatchOptions::resume.
  Cursor cursor;
  absl::Status status;
};

// Runs on the watch's own thread, one event at a time, perhaps before Client::Watch returns.
// It may block, which holds back this watch alone, and may use the client. It must not throw.
using WatchCallback = std::function<void(const WatchEvent&)>;

// Keeps a watch attached, even if its Client is gone. Destroying it or assigning to it detaches.
class [[nodiscard]] WatchHandle {
 public:
  WatchHandle();
  WatchHandle(WatchHandle&& other) noexcept;
  WatchHandle& operator=(WatchHandle&& other) noexcept;
  ~WatchHandle();

  // No callback starts after this returns. It waits for one that is running, unless called from
  // it, so hold no lock that the callback takes. Safe from any thread, any number of times.
  void Detach();

 private:
  friend class Client;
  class Thread;

  std::unique_ptr<Thread> thread_;
};

}  // namespace watchkv::inline client
