#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "store/record.h"

namespace watchkv::store {

// A place in the change log.
struct ChangeId {
  Revision revision = 0;
  // Counts the changes within the revision.
  std::uint32_t index = 0;

  auto operator<=>(const ChangeId&) const = default;
};

// The revisions that can be read. As in etcd, an empty store is at 1 and has compacted -1.
struct RevisionWindow {
  Revision current = 1;
  Revision compacted = -1;
};

// The author of the deletions that a lease's expiry makes.
inline constexpr std::uint64_t kExpiry = 1;

struct Change {
  ChangeId id;
  Record record;
  // The version replaced, if there was one and it was in memory.
  Record previous;
  // The sync session or the durable observer whose own write this is; kExpiry; or zero.
  std::uint64_t author = 0;
  std::int64_t previous_lease = 0;
  bool deleted = false;
  // The key existed before.
  bool replaces = false;
};

// Which changes to its keys a watcher wants.
struct ChangeFilter {
  // If so, Passes cannot tell until `previous` has been loaded.
  bool NeedsPrevious(const Change& change) const {
    return skip_unchanged && puts && !change.deleted && change.replaces && !change.previous;
  }

  bool Passes(const Change& change) const {
    if (change.deleted) return deletes;
    return puts && !(skip_unchanged && change.previous &&
                     change.previous.fields().value == change.record.fields().value);
  }

  bool operator==(const ChangeFilter&) const = default;

  bool puts : 1 = true;
  bool deletes : 1 = true;
  bool skip_unchanged : 1 = false;
};

// What one commit made visible: whole revisions, in order.
struct ChangeBatch {
  std::vector<Change> changes;
  RevisionWindow window;
  // The memory that the changes hold.
  std::size_t bytes = 0;
  // The window has moved further than the changes account for.
  bool jumped = false;
};

}  // namespace watchkv::store
