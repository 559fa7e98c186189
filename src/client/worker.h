#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "client/connector.h"
#include "watchkv/observer.h"

namespace watchkv::inline client {

// One worker of a durable observer, across as many connections as it takes.
class Worker {
 public:
  Worker(Connector& connector, std::chrono::milliseconds timeout, const std::string& name,
         WorkerOptions options, const WorkCallback& callback, std::stop_token stop);

  // As Client::Work.
  absl::Status Run();

 private:
  absl::Status Join();
  // Works until the stream is given up, and returns why. OK is a clean stop.
  absl::Status Serve();

  Connector& connector_;
  const std::chrono::milliseconds timeout_;
  WorkerOptions options_;
  const WorkCallback& callback_;
  const std::stop_token stop_;
  v1::WorkRequest request_;
  std::unique_ptr<Stream> stream_;
  // The one that carries `stream_`.
  std::shared_ptr<Connection> connection_;
  Backoff backoff_;
};

}  // namespace watchkv::inline client
