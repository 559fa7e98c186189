#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "client/connector.h"
#include "watchkv/observer.h"

namespace watchkv::inline client {

// Sends a worker's completions from a thread of its own, and reports what came of each. One goes
// out as soon as the call before has been answered, along with all that have piled up meanwhile.
class Completer {
 public:
  // Told, on that thread, of each call that failed.
  using OnFailure = std::function<void(const absl::Status&)>;

  Completer(Connector& connector, std::chrono::milliseconds timeout, const WorkerOptions& options,
            OnFailure on_failure);

  // `outcome` is the callback's.
  void Add(v1::Claim claim, Txn txn, absl::Status outcome);

  // Waits until less than a batch is left to report.
  void WaitForRoom();

  // Waits until all are reported. Fails if any call did.
  absl::Status Finish();

 private:
  struct Item {
    v1::Completion completion;
    // To read the result by.
    Txn txn;
    absl::Status outcome;
    size_t bytes = 0;
  };

  void Run(const std::stop_token& stop);
  absl::Status Send(std::vector<Item>& items);

  Connector& connector_;
  const std::chrono::milliseconds timeout_;
  const WorkerOptions& options_;
  const OnFailure on_failure_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Item> queue_;
  size_t queued_bytes_ = 0;
  size_t unreported_ = 0;
  absl::Status failure_;
  std::jthread sender_{[this](const std::stop_token& stop) { Run(stop); }};
};

}  // namespace watchkv::inline client
