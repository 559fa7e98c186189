#include "state/key_set.h"

#include <algorithm>

namespace watchkv::state {
namespace {

// The first of all keys, since none is empty. As etcd's range_end, it is the end of all keys.
constexpr std::string_view kZeroByte("\0", 1);

}  // namespace

KeySet::KeySet(std::vector<KeyRange> ranges) {
  for (KeyRange& range : MergeRanges(std::move(ranges))) {
    if (!runs_.empty() && runs_.back().end == range.begin) {
      runs_.back().end = std::move(range.end);
    } else {
      runs_.push_back(std::move(range));
    }
  }
}

const KeyRange* KeySet::RunOf(std::string_view key) const {
  if (key.empty()) key = kZeroByte;
  const auto after = std::ranges::upper_bound(
      runs_, key, {}, [](const KeyRange& run) { return std::string_view(run.begin); });
  return after != runs_.begin() && after[-1].EndsAfter(key) ? &after[-1] : nullptr;
}

bool KeySet::Covers(std::string_view key, std::string_view etcd_range_end) const {
  if (etcd_range_end.empty()) return Contains(key);
  return Reaches(key, etcd_range_end == kZeroByte ? "" : etcd_range_end);
}

bool KeySet::Reaches(std::string_view begin, std::string_view end) const {
  const KeyRange* run = RunOf(begin);
  return run && (run->end.empty() || (!end.empty() && end <= run->end));
}

}  // namespace watchkv::state
