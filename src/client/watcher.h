#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "client/connector.h"
#include "watchkv/selector.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

// One watch, across as many connections as it takes. For one thread at a time.
class Watcher {
 public:
  Watcher(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout,
          const std::vector<Selector>& selectors, const WatchOptions& options,
          WatchCallback callback, std::stop_token stop);

  // Opens a stream and waits for its first response, which fixes where the watch stands.
  absl::Status Attach();

  // After a successful Attach, delivers events until the watch ends or is stopped.
  void Run();

 private:
  // Delivers the response at hand and those after it. Returns why the stream ended.
  absl::Status Follow();
  absl::Status Reattach();
  absl::Status Receive(Deadline deadline);
  void DeliverResponse();
  void Deliver(const WatchEvent& event);

  const std::shared_ptr<Connector> connector_;
  const std::chrono::milliseconds timeout_;
  const bool wants_progress_;
  const WatchCallback callback_;
  const std::stop_token stop_;

  // Its `resume` stands just after the last response delivered.
  v1::WatchRequest request_;
  std::unique_ptr<Stream<v1::WatchResponse>> stream_;
  v1::WatchResponse response_;
  Backoff backoff_;
  bool synced_ = false;
};

}  // namespace watchkv::inline client
