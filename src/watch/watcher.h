#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "match/matcher.h"
#include "net/event_loop.h"
#include "store/change.h"
#include "store/reader.h"

namespace watchkv::watch {

using store::Change;
using store::ChangeId;
using store::Revision;

class Stream;

struct Options {
  bool operator==(const Options&) const = default;

  store::ChangeFilter filter;
  bool previous : 1 = false;
  bool keys_only : 1 = false;

  // Say which deletes are a lease's expiry.
  bool expiries : 1 = false;
  // A large revision may span messages.
  bool split_revisions : 1 = false;
  // Send progress marks when idle, and at each compaction.
  bool progress : 1 = false;
};

// How far a snapshot has come.
struct SnapshotPlace {
  // Zero until the first keys have been read.
  Revision revision = 0;
  std::string next_key;
};

// The revisions that one batch of a latest-only watcher covers.
struct BatchSpan {
  Revision first = 0;
  Revision last = 0;
};

// What a watcher needs in order to get only the newest change to each key. There is no dirty set:
// the store's index knows which of its branches have changed since any revision.
struct Coalescing {
  Coalescing(net::EventLoop& loop, net::Clock::duration gather_for)
      : interval(gather_for), tick(loop) {}

  net::Clock::duration interval;
  net::Timer tick;
  // Set while a batch is being sent.
  std::optional<BatchSpan> batch;
  bool mark_owed = false;
};

enum class Standing : std::uint8_t {
  // In the hub's matcher, and told of changes as they commit.
  kLive,
  // In its stream's queue, with nothing but a cursor to its name.
  kBehind,
  // Latest-only: something has changed, and it is letting the interval pass.
  kGathering,
  // Its stream is gone, and the hub has yet to take it out of the matcher.
  kAbandoned,
};

// One watch.
struct Watcher : match::Subscriber {
  static constexpr std::uint32_t kUntouched = UINT32_MAX;

  std::int64_t id = 0;
  // Nothing before this is owed. It stands still while a live watcher has nothing to hear.
  ChangeId next;
  // Set until the snapshot is through.
  std::unique_ptr<SnapshotPlace> snapshot;
  // Set for a latest-only watcher.
  std::unique_ptr<Coalescing> latest;
  // Set for a sync watcher, which is not sent its own writes.
  std::uint64_t session = 0;
  Options options;

  // The rest is for this room.
  Standing standing : 2 = Standing::kBehind;
  // For its next read of the change log, by how the last one went.
  store::IndexSearch search : 2 = store::IndexSearch::kThorough;
  // It has been sent nothing since the last progress interval.
  bool idle = true;
  std::uint32_t dispatch_slot = kUntouched;
  Stream* stream = nullptr;
  std::list<Watcher*>::iterator place_in_queue;
};

}  // namespace watchkv::watch
