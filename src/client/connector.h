#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "client/connection.h"
#include "client/verdict.h"

namespace watchkv::inline client {

// An attempt that makes one call. It refers to its arguments.
template <typename Request, typename Response>
auto Calling(const Request& request, Response& response) {
  return [&](Connection& connection, Deadline deadline) {
    return connection.Call(request, response, {deadline});
  };
}

// Keeps one connection to whichever endpoint answers, keeps the user logged in, and decides what
// may be sent again. Safe to share between threads.
class Connector {
 public:
  // An attempt that makes progress may move the deadline on.
  using Attempt = absl::FunctionRef<absl::Status(Connection&, Deadline&)>;

  Connector(std::vector<Endpoint> endpoints, Dialing dialing, bool wait_for_server);

  const std::vector<Endpoint>& endpoints() const { return endpoints_; }
  // One for that member alone, with the same credentials.
  absl::StatusOr<std::unique_ptr<Connector>> Only(const std::string& url) const;

  // Repeats `attempt` while it is interrupted, until `deadline` or `stop`.
  absl::Status Read(Deadline deadline, Attempt attempt, const std::stop_token& stop = {});

  // As Read, for what lapses at `deadline`: it leaves a member that is silent for `patience`, and
  // gives kUnavailable as soon as every endpoint refuses.
  absl::Status Renew(Deadline deadline, std::chrono::milliseconds patience, Attempt attempt,
                     const std::stop_token& stop);

  // Repeats `attempt` only when it is sure to have had no effect. kUnavailable: it has had none.
  // kUnknown: it was interrupted.
  absl::Status Write(Deadline deadline, Attempt attempt);

  // If `why` speaks against that member, later calls connect afresh, to the next endpoint first.
  void Blame(const Connection& connection, const absl::Status& why);

 private:
  struct Link {
    std::shared_ptr<Connection> connection;
    size_t endpoint = 0;
  };
  struct Policy {
    bool repeatable = true;
    std::optional<std::chrono::milliseconds> patience;
  };
  struct Outcome {
    absl::Status status;
    // The request may have reached the store.
    bool sent = false;
  };

  absl::Status Run(Deadline deadline, Attempt attempt, const Policy& policy,
                   const std::stop_token& stop);
  Outcome RunLoggedIn(Connection& connection, Deadline& deadline, Attempt attempt,
                      const std::stop_token& stop) const;

  // Gives a connection that is ready, or kUnavailable. With `wait`, refusals are tried again.
  absl::StatusOr<Link> Acquire(Deadline deadline, bool wait, bool explain,
                               const std::stop_token& stop);
  // These two give a link with no connection if every endpoint failed, and mark those that refused.
  Link CurrentOrDial(Deadline deadline, const std::stop_token& stop, std::vector<bool>& refused);
  Link Dial(size_t first, Deadline deadline, const std::stop_token& stop,
            std::vector<bool>& refused) const;

  const std::vector<Endpoint> endpoints_;
  const Dialing dialing_;
  const bool wait_for_server_;
  const std::unique_ptr<Poller> poller_ = Poller::Start();

  std::mutex mutex_;
  std::condition_variable_any dial_ended_;
  bool dial_running_ = false;
  // With no connection, `endpoint` is the one to try first.
  Link current_;
};

}  // namespace watchkv::inline client
