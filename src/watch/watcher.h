#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "match/matcher.h"
#include "store/change.h"

namespace watchkv::watch {

using store::Change;
using store::ChangeId;
using store::Revision;

class Stream;

struct Options {
  bool needs_previous() const { return previous || skip_unchanged; }

  bool puts : 1 = true;
  bool deletes : 1 = true;
  bool previous : 1 = false;
  bool keys_only : 1 = false;
  bool skip_unchanged : 1 = false;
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

// One watch. It is either live, and found by the hub's matcher as changes commit, or behind, and
// in its stream's queue with nothing but `next` to its name.
struct Watcher : match::Subscriber {
  static constexpr std::uint32_t kUntouched = UINT32_MAX;

  std::int64_t id = 0;
  // Nothing before this is owed. It stands still while a live watcher has nothing to hear.
  ChangeId next;
  // Set until the snapshot is through.
  std::unique_ptr<SnapshotPlace> snapshot;
  Options options;

  // The rest is for this room.
  bool live = false;
  // It has been sent nothing since the last progress interval.
  bool idle = true;
  std::uint32_t dispatch_slot = kUntouched;
  Stream* stream = nullptr;
  std::list<Watcher*>::iterator place_in_queue;
};

}  // namespace watchkv::watch
