#include "client/connection.h"

#include <grpcpp/completion_queue.h>
#include <grpcpp/create_channel.h>

#include <functional>
#include <thread>

#include "etcd/kv.grpc.pb.h"
#include "etcd/lease.grpc.pb.h"
#include "watchkv/v1/observers.grpc.pb.h"
#include "watchkv/v1/watchkv.grpc.pb.h"

namespace watchkv::inline client {
namespace {

// How far the server may run ahead of a stream's reader.
constexpr int kStreamWindowBytes = 1 << 20;

std::chrono::system_clock::time_point ToGrpc(Deadline deadline) {
  if (deadline == kNever) return std::chrono::system_clock::time_point::max();
  return std::chrono::system_clock::now() + (deadline - Clock::now());
}

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
    return absl::UnimplementedError("the server seems to be etcd rather than watchkv: " +
                                    status.error_message());
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

grpc::ChannelArguments Arguments(const Endpoint& endpoint, std::chrono::milliseconds keepalive) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // In the shared pool a new channel would inherit an old one's failure and back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Probing grows the window, and with it what a slow reader buffers.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(keepalive.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(keepalive.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (endpoint.local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

// For one unary call.
class Context {
 public:
  explicit Context(const CallOptions& options)
      : on_stop_(options.stop, [this] { context_.TryCancel(); }) {
    context_.set_deadline(ToGrpc(options.deadline));
    if (!options.hold.empty()) context_.AddMetadata("watchkv-hold", options.hold);
  }

  grpc::ClientContext* get() { return &context_; }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> on_stop_;
};

// On the asynchronous API, since the blocking one has no deadline for a single read.
template <typename Response>
class GrpcStream final : public Stream<Response> {
 public:
  template <typename Prepare>
  GrpcStream(const Prepare& prepare, const std::stop_token& stop)
      : reader_(prepare(&context_, &queue_)), on_stop_(stop, [this] { Cancel(); }) {}

  ~GrpcStream() override {
    if (started_ && !finished_) {
      context_.TryCancel();
      Finish().IgnoreError();
    }
  }

  absl::StatusOr<bool> Next(Response& response, Deadline deadline) override {
    bool open = true;
    if (!std::exchange(started_, true)) {
      reader_->StartCall(this);
      open = Await(deadline);
    }
    if (open) {
      reader_->Read(&response, this);
      if (Await(deadline)) return true;
    }
    if (absl::Status status = Finish(); !status.ok()) return status;
    return false;
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  // Waits for the one operation in flight, and tells whether it succeeded.
  bool Await(Deadline deadline) {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, ToGrpc(deadline)) == grpc::CompletionQueue::GOT_EVENT) {
      return ok;
    }
    timed_out_ = true;
    context_.TryCancel();
    queue_.Next(&tag, &ok);
    return false;
  }

  absl::Status Finish() {
    finished_ = true;
    grpc::Status status;
    reader_->Finish(&status, this);
    Await(kNever);
    return timed_out_ ? absl::DeadlineExceededError("Deadline Exceeded") : FromGrpc(status);
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReader<Response>> reader_;
  std::stop_callback<std::function<void()>> on_stop_;
  bool started_ = false;
  bool finished_ = false;
  bool timed_out_ = false;
};

class GrpcConnection final : public Connection {
 public:
  explicit GrpcConnection(std::shared_ptr<grpc::Channel> channel)
      : channel_(std::move(channel)),
        kv_(channel_),
        leases_(channel_),
        native_(channel_),
        observers_(channel_) {
    channel_->GetState(/*try_to_connect=*/true);
  }

  State state() override { return Classify(channel_->GetState(/*try_to_connect=*/false)); }

  void WaitWhileConnecting(Deadline deadline) override {
    grpc_connectivity_state seen = GRPC_CHANNEL_IDLE;
    do {
      seen = channel_->GetState(/*try_to_connect=*/true);
    } while (Classify(seen) == State::kConnecting &&
             channel_->WaitForStateChange(seen, ToGrpc(deadline)));
  }

  absl::Status Call(const etcdserverpb::TxnRequest& request, etcdserverpb::TxnResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(kv_.Txn(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::PutRequest& request, etcdserverpb::PutResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(kv_.Put(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::CompactionRequest& request,
                    etcdserverpb::CompactionResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(kv_.Compact(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::LeaseGrantRequest& request,
                    etcdserverpb::LeaseGrantResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(leases_.LeaseGrant(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::LeaseRevokeRequest& request,
                    etcdserverpb::LeaseRevokeResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(leases_.LeaseRevoke(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::LeaseTimeToLiveRequest& request,
                    etcdserverpb::LeaseTimeToLiveResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(leases_.LeaseTimeToLive(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::LeaseLeasesRequest& request,
                    etcdserverpb::LeaseLeasesResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(leases_.LeaseLeases(Context(options).get(), request, &response));
  }

  absl::Status Call(const etcdserverpb::LeaseKeepAliveRequest& request,
                    etcdserverpb::LeaseKeepAliveResponse& response,
                    const CallOptions& options) override {
    Context context(options);
    const auto stream = leases_.LeaseKeepAlive(context.get());
    stream->WriteLast(request, {});
    const bool answered = stream->Read(&response);
    absl::Status status = FromGrpc(stream->Finish());
    return answered || !status.ok() ? status : absl::UnavailableError("the renewal got no answer");
  }

  absl::Status Call(const v1::ListRequest& request, v1::ListResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(native_.List(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::AcknowledgeRequest& request, v1::AcknowledgeResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(native_.Acknowledge(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::KeepAliveRequest& request, v1::KeepAliveResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(native_.KeepAlive(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::DetachRequest& request, v1::DetachResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(native_.Detach(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::CreateObserverRequest& request, v1::CreateObserverResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(observers_.Create(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::DeleteObserverRequest& request, v1::DeleteObserverResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(observers_.Delete(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::ListObserversRequest& request, v1::ListObserversResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(observers_.List(Context(options).get(), request, &response));
  }

  absl::Status Call(const v1::CompleteRequest& request, v1::CompleteResponse& response,
                    const CallOptions& options) override {
    return FromGrpc(observers_.Complete(Context(options).get(), request, &response));
  }

  std::unique_ptr<Stream<etcdserverpb::RangeStreamResponse>> Open(
      const etcdserverpb::RangeRequest& request) override {
    const auto prepare = [&](grpc::ClientContext* context, grpc::CompletionQueue* queue) {
      return kv_.PrepareAsyncRangeStream(context, request, queue);
    };
    return std::make_unique<GrpcStream<etcdserverpb::RangeStreamResponse>>(prepare,
                                                                           std::stop_token());
  }

  std::unique_ptr<Stream<v1::WatchResponse>> Open(const v1::WatchRequest& request,
                                                  const std::stop_token& stop) override {
    const auto prepare = [&](grpc::ClientContext* context, grpc::CompletionQueue* queue) {
      return native_.PrepareAsyncWatch(context, request, queue);
    };
    return std::make_unique<GrpcStream<v1::WatchResponse>>(prepare, stop);
  }

  std::unique_ptr<Stream<v1::WorkResponse>> Open(const v1::WorkRequest& request) override {
    const auto prepare = [&](grpc::ClientContext* context, grpc::CompletionQueue* queue) {
      return observers_.PrepareAsyncWork(context, request, queue);
    };
    return std::make_unique<GrpcStream<v1::WorkResponse>>(prepare, std::stop_token());
  }

 private:
  static State Classify(grpc_connectivity_state state) {
    if (state == GRPC_CHANNEL_READY) return State::kReady;
    if (state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) return State::kConnecting;
    return State::kFailed;
  }

  std::shared_ptr<grpc::Channel> channel_;
  etcdserverpb::KV::Stub kv_;
  etcdserverpb::Lease::Stub leases_;
  v1::WatchKV::Stub native_;
  v1::Observers::Stub observers_;
};

class GrpcPoller final : public Poller {
 public:
  ~GrpcPoller() override { queue_.Shutdown(); }

 private:
  grpc::CompletionQueue queue_;
  std::jthread thread_{[this] {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
  }};
};

}  // namespace

std::shared_ptr<Connection> Connection::Dial(const Endpoint& endpoint,
                                             std::chrono::milliseconds keepalive) {
  return std::make_shared<GrpcConnection>(grpc::CreateCustomChannel(
      endpoint.target, grpc::InsecureChannelCredentials(), Arguments(endpoint, keepalive)));
}

std::unique_ptr<Poller> Poller::Start() { return std::make_unique<GrpcPoller>(); }

}  // namespace watchkv::inline client
