#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "base/key_range.h"
#include "store/record.h"

namespace watchkv::store {

// The last few counts taken at older revisions. Each page of a list counts all that is left, which
// costs every key changed since the list began; from the previous page's count, it costs one page.
// Safe to share between threads.
class CountMemo {
 public:
  struct Count {
    KeyRange range;
    Revision at;
    std::int64_t keys;
  };

  // Removes and returns the nearest count whose range ends with `range`.
  std::optional<Count> Take(const KeyRange& range, Revision at) {
    const std::lock_guard lock(mutex_);
    auto nearest = counts_.end();
    for (auto count = counts_.begin(); count != counts_.end(); ++count) {
      if (count->at != at || count->range.end != range.end || count->range.begin > range.begin)
        continue;
      if (nearest == counts_.end() || count->range.begin > nearest->range.begin) nearest = count;
    }
    if (nearest == counts_.end()) return std::nullopt;
    Count taken = std::move(*nearest);
    counts_.erase(nearest);
    return taken;
  }

  void Add(Count count) {
    constexpr std::size_t kMost = 32;
    const std::lock_guard lock(mutex_);
    counts_.push_back(std::move(count));
    if (counts_.size() > kMost) counts_.pop_front();
  }

 private:
  std::mutex mutex_;
  std::list<Count> counts_;
};

}  // namespace watchkv::store
