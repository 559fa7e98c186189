#pragma once

#include <absl/functional/any_invocable.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/key_range.h"
#include "base/status.h"
#include "base/thread.h"
#include "store/change.h"

namespace watchkv::store {

struct Core;

// Removes what compaction has put out of reach, on its own thread, and gives the space back.
class Compactor {
 public:
  using Done = absl::AnyInvocable<void(absl::Status)>;
  enum class Reclaim { kIfWorthwhile, kAnyWaste };

  explicit Compactor(Core& core);
  // Gives up any work in hand; the next start takes it up again.
  ~Compactor();

  // Catches up with the published window. `done`, if set, then runs on the compactor's thread.
  void Wake(Done done = nullptr, Reclaim reclaim = Reclaim::kIfWorthwhile);

 private:
  void Run();
  absl::Status Sweep(Revision compacted);
  // Takes one slice off `rest` and out of the index. Returns whether more is left.
  bool SweepSlice(KeyRange& rest, Revision compacted, std::vector<ChangeId>& dropped);
  absl::Status Remove(std::vector<ChangeId>& ids);
  absl::Status GiveSpaceBack(Reclaim reclaim);

  Core& core_;
  // Nothing before this revision is left to remove.
  Revision swept_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool woken_ = true;
  Reclaim reclaim_ = Reclaim::kIfWorthwhile;
  std::atomic<bool> stopping_ = false;
  std::vector<Done> waiters_;
  std::jthread thread_;
};

}  // namespace watchkv::store
