#include "client/connection.h"

#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <functional>
#include <thread>

#include "client/channel.h"
#include "client/verdict.h"

namespace watchkv::inline client {
namespace {

using GenericStub = grpc::TemplatedGenericStub<Message, Message>;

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

grpc::ChannelArguments Arguments(std::chrono::milliseconds keepalive) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Probing grows the window, and with it what a slow reader buffers.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(keepalive.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(keepalive.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  return arguments;
}

void AddMetadata(grpc::ClientContext& context, const CallOptions& options, const Login& login) {
  if (options.needs_leader) context.AddMetadata("hasleader", "true");
  if (!options.hold.empty()) context.AddMetadata("watchkv-hold", options.hold);
  if (options.anonymous) return;
  if (const std::string token = login.token(); !token.empty()) context.AddMetadata("token", token);
}

// On the asynchronous API, since the blocking one has no deadline for a single read.
class GrpcStream final : public Stream {
 public:
  GrpcStream(GenericStub& stub, const char* method, const Message& request, const Login& login,
             const std::stop_token& stop)
      : on_stop_(stop, [this] { Cancel(); }) {
    AddMetadata(context_, {}, login);
    // Corked, the start waits for the request and completes nothing of its own.
    context_.set_initial_metadata_corked(true);
    reader_ = stub.PrepareCall(&context_, method, &queue_);
    reader_->StartCall(nullptr);
    reader_->WriteLast(request, {}, this);
  }

  ~GrpcStream() override {
    if (finished_) return;
    context_.TryCancel();
    if (writing_) Await(kNever);
    Finish().IgnoreError();
  }

  absl::StatusOr<bool> Next(Message& response, Deadline deadline) override {
    // If the write has failed, so will the read.
    if (std::exchange(writing_, false)) Await(deadline);
    reader_->Read(&response, this);
    if (Await(deadline)) return true;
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
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> reader_;
  std::stop_callback<std::function<void()>> on_stop_;
  bool writing_ = true;
  bool finished_ = false;
  bool timed_out_ = false;
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(std::shared_ptr<grpc::Channel> channel, std::shared_ptr<const Login> login)
      : channel_(std::move(channel)), stub_(channel_), login_(std::move(login)) {
    channel_->GetState(/*try_to_connect=*/true);
  }

  State state() override { return Classify(channel_->GetState(/*try_to_connect=*/false)); }

  void WaitWhileConnecting(Deadline deadline) override {
    grpc_connectivity_state seen = channel_->GetState(/*try_to_connect=*/false);
    while (Classify(seen) == State::kConnecting) {
      // It may have begun and been sent away since the last look.
      if (seen == GRPC_CHANNEL_IDLE) channel_->GetState(/*try_to_connect=*/true);
      if (!channel_->WaitForStateChange(seen, ToGrpc(deadline))) return;
      began_ = true;
      seen = channel_->GetState(/*try_to_connect=*/false);
    }
  }

  bool answered() const override { return answered_; }

  absl::Status CallMethod(const char* method, const Message& request, Message& response,
                          const CallOptions& options) override {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    context.set_deadline(ToGrpc(options.deadline));
    AddMetadata(context, options, *login_);
    const std::stop_callback on_stop(options.stop, [&] { context.TryCancel(); });
    const auto call = stub_.PrepareUnaryCall(&context, method, request, &queue);
    call->StartCall();
    grpc::Status status;
    call->Finish(&response, &status, this);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    absl::Status outcome = FromGrpc(status);
    if (!IsInterruption(outcome)) answered_ = true;
    return outcome;
  }

 private:
  std::unique_ptr<Stream> OpenMethod(const char* method, const Message& request,
                                     const std::stop_token& stop) override {
    return std::make_unique<GrpcStream>(stub_, method, request, *login_, stop);
  }

  State Classify(grpc_connectivity_state state) {
    // A channel is idle before it begins, and again once the server has sent it away.
    if (state == GRPC_CHANNEL_IDLE) return began_ ? State::kFailed : State::kConnecting;
    began_ = true;
    if (state == GRPC_CHANNEL_CONNECTING) return State::kConnecting;
    return state == GRPC_CHANNEL_READY ? State::kReady : State::kFailed;
  }

  std::shared_ptr<grpc::Channel> channel_;
  GenericStub stub_;
  std::shared_ptr<const Login> login_;
  std::atomic<bool> began_ = false;
  std::atomic<bool> answered_ = false;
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

std::shared_ptr<Connection> Connection::Dial(const Endpoint& endpoint, const Dialing& dialing) {
  auto channel = MakeChannel(endpoint, dialing.tls, Arguments(dialing.keepalive));
  if (!channel.ok()) return nullptr;
  return std::make_shared<GrpcConnection>(*std::move(channel), dialing.login);
}

std::unique_ptr<Poller> Poller::Start() { return std::make_unique<GrpcPoller>(); }

}  // namespace watchkv::inline client
