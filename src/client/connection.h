// The rest of the client knows grpc++ only through this header.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>

#include "client/endpoint.h"
#include "client/login.h"
#include "client/methods.h"
#include "client/timing.h"

namespace watchkv::inline client {

// The replies of one call, for one thread at a time. Destroying it cancels the call.
class Stream {
 public:
  virtual ~Stream() = default;

  // Returns false at a clean end. Do not call it again after that, or after an error.
  virtual absl::StatusOr<bool> Next(Message& response, Deadline deadline) = 0;

  // For a stream that has no natural end.
  absl::Status Receive(Message& response, Deadline deadline) {
    const absl::StatusOr<bool> more = Next(response, deadline);
    if (more.ok() && !*more) return absl::UnavailableError("the server closed the stream");
    return more.status();
  }

  // From any thread: makes Next fail.
  virtual void Cancel() = 0;
};

struct CallOptions {
  Deadline deadline;
  // A sync event's or a worker's token, in printable ASCII.
  std::string hold;
  std::stop_token stop;
  // Have a member with no leader refuse the call, instead of keeping it waiting.
  bool needs_leader = true;
  // Send no user's token.
  bool anonymous = false;
};

// What a client's connections have in common.
struct Dialing {
  TlsOptions tls;
  std::chrono::milliseconds keepalive;
  std::shared_ptr<Login> login;
};

// One attempt to connect to one endpoint, and the calls over it. Safe to share between threads.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  enum class State { kConnecting, kReady, kFailed };

  // Starts to connect, and does not wait. Null if the certificates cannot be used.
  static std::shared_ptr<Connection> Dial(const Endpoint& endpoint, const Dialing& dialing);
  virtual ~Connection() = default;

  virtual State state() = 0;
  virtual void WaitWhileConnecting(Deadline deadline) = 0;
  // Whether a unary call on it has had the server's verdict.
  virtual bool answered() const = 0;

  virtual absl::Status CallMethod(const char* method, const Message& request, Message& response,
                                  const CallOptions& options) = 0;
  template <typename Request>
  absl::Status Call(const Request& request, Message& response, const CallOptions& options) {
    return CallMethod(MethodFor<Request>(), request, response, options);
  }

  // A stream may outlive its Connection.
  template <typename Request>
  std::unique_ptr<Stream> Open(const Request& request, const std::stop_token& stop = {}) {
    return OpenMethod(MethodFor<Request>(), request, stop);
  }

 private:
  virtual std::unique_ptr<Stream> OpenMethod(const char* method, const Message& request,
                                             const std::stop_token& stop) = 0;
};

// grpc++ reads its sockets only while a thread waits in it; this is such a thread. Without it an
// idle client would miss that the server hung up, and send its next write into the dead
// connection, and a watch with a slow callback would miss the answers to its pings.
class Poller {
 public:
  static std::unique_ptr<Poller> Start();
  virtual ~Poller() = default;
};

}  // namespace watchkv::inline client
