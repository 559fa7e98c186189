#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "watchkv/client.h"

namespace watchkv::inline client {

// The selected keys, exactly as the store had them at one revision.
struct MirrorView {
  std::map<std::string, KeyValue, std::less<>> keys;
  Revision revision = 0;
};

struct MirrorOptions {
  // These four are as in WatchOptions.
  WatchMode mode = WatchMode::kEvery;
  std::chrono::milliseconds interval{0};
  std::chrono::milliseconds ack_timeout{0};
  std::function<void(const absl::Status&)> on_lost;

  // Runs on the mirror's thread after each step that changes keys, the first snapshot included,
  // with the keys that differ from the view before. If it throws, the mirror ends.
  // In kSync writers wait for it, so it must not write to the mirrored keys.
  std::function<void(const MirrorView&, const std::vector<std::string>& changed)> on_change;
};

// A local copy of the selected keys, kept through reconnects, compaction and a replaced store.
// It moves a whole revision, kLatest batch or snapshot at a time. Safe to share between threads.
//
// While cut off it serves its last view. In kSync it fails with kUnavailable instead, so a read
// never misses a write that has returned.
class Mirror {
 public:
  // Returns once it holds the keys. The client's timeout applies to each wait for more of them.
  static absl::StatusOr<Mirror> Create(const Client& client, const Selectors& selectors,
                                       MirrorOptions options = {});

  // Gives nullopt if the key does not exist, or is not selected.
  absl::StatusOr<std::optional<KeyValue>> Get(std::string_view key) const;

  // The mirror stands still while `visit` runs, which must be brief and must not call it.
  absl::Status Read(const std::function<void(const MirrorView&)>& visit) const;

  // Waits until it serves `revision` or a later one, such as a write's. Else kDeadlineExceeded.
  absl::Status WaitFor(Revision revision, std::chrono::milliseconds timeout) const;

 private:
  class State;

  Mirror(std::shared_ptr<State> state, WatchHandle watch, WatchMode mode);

  std::shared_ptr<State> state_;
  WatchHandle watch_;
  WatchMode mode_;
};

}  // namespace watchkv::inline client
