#pragma once

#include <absl/container/btree_map.h>

#include <condition_variable>
#include <mutex>

#include "store/change.h"

namespace watchkv::store {

// The published window of revisions, and who is still reading in an earlier one.
// Safe to share between threads.
class WindowKeeper {
 public:
  RevisionWindow Get() const {
    const std::lock_guard lock(mutex_);
    return window_;
  }

  void Publish(RevisionWindow window) {
    const std::lock_guard lock(mutex_);
    window_ = window;
  }

  // Everything in the returned window stays on disk until it is unpinned.
  RevisionWindow Pin() {
    const std::lock_guard lock(mutex_);
    ++pins_[window_.compacted];
    return window_;
  }

  void Unpin(RevisionWindow window) {
    const std::lock_guard lock(mutex_);
    if (--pins_[window.compacted] == 0 && window.compacted != window_.compacted) {
      unpinned_.notify_all();
    }
  }

  // Returns once no reader needs anything before `compacted`, which must have been published.
  void AwaitReadersBefore(Revision compacted) {
    std::unique_lock lock(mutex_);
    while (!pins_.empty() && pins_.begin()->first < compacted) {
      if (pins_.begin()->second == 0) {
        pins_.erase(pins_.begin());
      } else {
        unpinned_.wait(lock);
      }
    }
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable unpinned_;
  RevisionWindow window_;
  // Readers, by the compaction revision that they saw.
  absl::btree_map<Revision, std::size_t> pins_;
};

}  // namespace watchkv::store
