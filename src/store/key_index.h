#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <string_view>

#include "base/key_range.h"
#include "store/key_entry.h"

namespace watchkv::store {

enum class Direction { kAscending, kDescending };

// Every key that has a retained version, in order. Not synchronized.
//
// A B+tree in which each branch knows how many of its keys are live and when it last changed.
// That is what makes a range's count cheap, at old revisions too, and lets a scan step over
// branches that are all deleted or have not changed.
class KeyIndex {
 public:
  struct Summary {
    std::int64_t live = 0;
    Revision newest = 0;
  };

  // For Walk to skip by.
  struct UnchangedSince {
    bool operator()(const Summary& keys) const { return keys.newest < first; }
    Revision first;
  };
  struct AllDeletedAt {
    bool operator()(const Summary& keys) const { return keys.live == 0 && keys.newest <= revision; }
    Revision revision;
  };

  KeyIndex();
  ~KeyIndex();

  KeyEntry* Find(std::string_view key) const;

  // Calls `add_version` with the key's entry, which is made if need be.
  void Update(std::string_view key, absl::FunctionRef<void(KeyEntry&)> add_version);
  // The key must be present.
  void Erase(std::string_view key);

  // Visits the entries in `range` until `visit` returns false, and returns whether it got through.
  // Each branch or entry that lies wholly in the range is first offered to `skip`.
  // A visitor may drop an entry's older versions, but not its newest.
  using Skip = absl::FunctionRef<bool(const Summary&)>;
  using Visit = absl::FunctionRef<bool(KeyEntry&)>;
  bool Walk(const KeyRange& range, Direction direction, Skip skip, Visit visit) const;

 private:
  struct Node;
  struct Slot;

  std::unique_ptr<Node> root_;
};

}  // namespace watchkv::store
