// All that names grpc++ is behind this header.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>

#include "client/endpoint.h"
#include "client/timing.h"
#include "etcd/kv.pb.h"
#include "etcd/lease.pb.h"
#include "watchkv/v1/observers.pb.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::inline client {

// The replies of one call, for one thread at a time. Destroying it cancels the call.
template <typename Response>
class Stream {
 public:
  virtual ~Stream() = default;

  // Returns false at a clean end. Do not call it again after that, or after an error.
  virtual absl::StatusOr<bool> Next(Response& response, Deadline deadline) = 0;

  // For a stream that has no natural end.
  absl::Status Receive(Response& response, Deadline deadline) {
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
};

// One attempt to connect to one endpoint, and the calls over it. Safe to share between threads.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  enum class State { kConnecting, kReady, kFailed };

  // Starts to connect, and does not wait.
  static std::shared_ptr<Connection> Dial(const Endpoint& endpoint,
                                          std::chrono::milliseconds keepalive);
  virtual ~Connection() = default;

  virtual State state() = 0;
  virtual void WaitWhileConnecting(Deadline deadline) = 0;

  virtual absl::Status Call(const etcdserverpb::TxnRequest& request,
                            etcdserverpb::TxnResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::PutRequest& request,
                            etcdserverpb::PutResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::CompactionRequest& request,
                            etcdserverpb::CompactionResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::LeaseGrantRequest& request,
                            etcdserverpb::LeaseGrantResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::LeaseRevokeRequest& request,
                            etcdserverpb::LeaseRevokeResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::LeaseTimeToLiveRequest& request,
                            etcdserverpb::LeaseTimeToLiveResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::LeaseLeasesRequest& request,
                            etcdserverpb::LeaseLeasesResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const etcdserverpb::LeaseKeepAliveRequest& request,
                            etcdserverpb::LeaseKeepAliveResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::ListRequest& request, v1::ListResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::AcknowledgeRequest& request,
                            v1::AcknowledgeResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::KeepAliveRequest& request, v1::KeepAliveResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::DetachRequest& request, v1::DetachResponse& response,
                            const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::CreateObserverRequest& request,
                            v1::CreateObserverResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::DeleteObserverRequest& request,
                            v1::DeleteObserverResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::ListObserversRequest& request,
                            v1::ListObserversResponse& response, const CallOptions& options) = 0;
  virtual absl::Status Call(const v1::CompleteRequest& request, v1::CompleteResponse& response,
                            const CallOptions& options) = 0;

  // A stream may outlive its Connection.
  virtual std::unique_ptr<Stream<etcdserverpb::RangeStreamResponse>> Open(
      const etcdserverpb::RangeRequest& request) = 0;
  virtual std::unique_ptr<Stream<v1::WatchResponse>> Open(const v1::WatchRequest& request,
                                                          const std::stop_token& stop) = 0;
  virtual std::unique_ptr<Stream<v1::WorkResponse>> Open(const v1::WorkRequest& request) = 0;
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
