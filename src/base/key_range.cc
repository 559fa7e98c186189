#include "base/key_range.h"

#include <algorithm>

namespace watchkv {

std::vector<KeyRange> MergeRanges(std::vector<KeyRange> ranges) {
  std::erase_if(ranges, [](const KeyRange& range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  std::vector<KeyRange> merged;
  for (KeyRange& range : ranges) {
    if (merged.empty() || !merged.back().EndsAfter(range.begin)) {
      merged.push_back(std::move(range));
    } else if (range.EndsAfter(merged.back())) {
      merged.back().end = std::move(range.end);
    }
  }
  return merged;
}

}  // namespace watchkv
