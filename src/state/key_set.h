#pragma once

#include <string_view>
#include <vector>

#include "base/key_range.h"

namespace watchkv::state {

// The keys of some ranges. Asking about it allocates nothing.
class KeySet {
 public:
  KeySet() = default;
  explicit KeySet(std::vector<KeyRange> ranges);

  // The longest run of the set's keys that has this one, or null.
  const KeyRange* RunOf(std::string_view key) const;
  bool Contains(std::string_view key) const { return RunOf(key) != nullptr; }
  // For these two, a range with no keys counts as its beginning.
  bool Covers(const KeyRange& range) const { return Reaches(range.begin, range.end); }
  bool Covers(std::string_view key, std::string_view etcd_range_end) const;

 private:
  bool Reaches(std::string_view begin, std::string_view end) const;

  // Sorted, with a gap after each.
  std::vector<KeyRange> runs_;
};

}  // namespace watchkv::state
