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

struct Change {
  ChangeId id;
  Record record;
  // The version replaced, if there was one and it was in memory.
  Record previous;
  bool deleted = false;
  // The key existed before.
  bool replaces = false;
};

// What one commit made visible: whole revisions, in order.
struct ChangeBatch {
  std::vector<Change> changes;
  RevisionWindow window;
  // The memory that the changes hold.
  std::size_t bytes = 0;
};

}  // namespace watchkv::store
