#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "client/connection.h"

namespace watchkv::inline client {

// Whether a call failed for want of an answer, rather than by the server's verdict on it.
bool IsInterruption(const absl::Status& status);

// An attempt that makes one call. It refers to its arguments.
template <typename Request, typename Response>
auto Calling(const Request& request, Response& response) {
  return [&](Connection& connection, Deadline deadline) {
    return connection.Call(request, response, {deadline});
  };
}

// Keeps one connection to whichever endpoint answers, and decides what may be sent again.
// Safe to share between threads.
class Connector {
 public:
  // An attempt that makes progress may move the deadline on.
  using Attempt = absl::FunctionRef<absl::Status(Connection&, Deadline&)>;

  Connector(std::vector<Endpoint> endpoints, std::chrono::milliseconds keepalive,
            bool wait_for_server);

  // Repeats `attempt` while it is interrupted, until `deadline` or `stop`.
  absl::Status Read(Deadline deadline, Attempt attempt, const std::stop_token& stop = {});

  // Runs `attempt` at most once. kUnavailable: it did not run. kUnknown: it was interrupted.
  absl::Status Write(Deadline deadline, Attempt attempt);

  // Makes later calls connect afresh, starting with the next endpoint.
  void Abandon(const Connection& connection);

 private:
  struct Link {
    std::shared_ptr<Connection> connection;
    size_t endpoint = 0;
  };

  // Gives a connection that is ready, or kUnavailable. With `wait`, refusals are tried again.
  absl::StatusOr<Link> Acquire(Deadline deadline, bool wait, const std::stop_token& stop);
  // These two give a link with no connection if every endpoint failed.
  Link CurrentOrDial(Deadline deadline, const std::stop_token& stop);
  Link Dial(size_t first, Deadline deadline, const std::stop_token& stop) const;

  const std::vector<Endpoint> endpoints_;
  const std::chrono::milliseconds keepalive_;
  const bool wait_for_server_;
  const std::unique_ptr<Poller> poller_ = Poller::Start();

  std::mutex mutex_;
  std::condition_variable_any dial_ended_;
  bool dialing_ = false;
  // With no connection, `endpoint` is the one to try first.
  Link current_;
};

}  // namespace watchkv::inline client
