#include "admin/remote.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/resource_quota.h>

#include "client/channel.h"
#include "client/login.h"
#include "client/verdict.h"
#include "standard/health.pb.h"

namespace watchkv::admin {
namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

constexpr auto kLongestSilence = 2min;
constexpr std::size_t kMostBufferedBytes = 128 << 20;
// etcd hangs up on a client that pings more often than every five seconds.
constexpr int kKeepaliveMs = 10'000;

class GrpcCall final : public Call {
 public:
  GrpcCall(Stub& stub, const char* method, const Message& request, bool last,
           const std::string& token) {
    // A member cut off from its cluster should say so, not leave a watch silent.
    context_.AddMetadata("hasleader", "true");
    if (!token.empty()) context_.AddMetadata("token", token);
    context_.set_initial_metadata_corked(true);
    stream_ = stub.PrepareCall(&context_, method, &queue_);
    // Corked, it waits for the first write and completes nothing of its own.
    stream_->StartCall(nullptr);
    writing_ = true;
    last ? stream_->WriteLast(request, {}, &writing_) : stream_->Write(request, &writing_);
  }

  ~GrpcCall() override { Cancel(); }

  void Send(const Message& request) override {
    if (!std::exchange(writing_, true)) stream_->Write(request, &writing_);
  }

  Result<Got> Receive(Message& response, std::chrono::milliseconds wait) override {
    if (!std::exchange(reading_, true)) stream_->Read(&response, &reading_);
    const auto deadline = system_clock::now() + wait;
    while (reading_) {
      if (!Await(deadline)) return Got::kNothingYet;
    }
    if (succeeded_) return Got::kMessage;
    WATCHKV_RETURN_IF_ERROR(Finish());
    return Got::kEnd;
  }

  void Cancel() override {
    if (finished_) return;
    context_.TryCancel();
    Finish().IgnoreError();
  }

 private:
  static constexpr auto kForever = system_clock::time_point::max();

  // Waits for any one operation. Each one's tag is the flag that says it is under way.
  bool Await(system_clock::time_point deadline) {
    void* tag = nullptr;
    if (queue_.AsyncNext(&tag, &succeeded_, deadline) != grpc::CompletionQueue::GOT_EVENT) {
      return false;
    }
    *static_cast<bool*>(tag) = false;
    return true;
  }

  absl::Status Finish() {
    finished_ = true;
    while (reading_ || writing_) Await(kForever);
    grpc::Status status;
    bool finishing = true;
    stream_->Finish(&status, &finishing);
    Await(kForever);
    return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
  bool reading_ = false;
  bool writing_ = false;
  bool succeeded_ = false;
  bool finished_ = false;
};

class GrpcRemote final : public Remote {
 public:
  GrpcRemote(std::shared_ptr<grpc::Channel> channel, const LoginOptions& login)
      : stub_(std::move(channel)), login_(login) {}

  // A call that needs no rights, to learn whether the connection carries any.
  absl::Status Greet(std::chrono::milliseconds timeout) {
    grpc::health::v1::HealthCheckResponse reply;
    const auto call = Ask("/grpc.health.v1.Health/Check", grpc::health::v1::HealthCheckRequest());
    return call->Receive(reply, timeout).status();
  }

  absl::Status LogIn(std::chrono::milliseconds timeout) {
    const auto ask = [&](const char* method, const Message& request,
                         Message& reply) -> absl::Status {
      WATCHKV_ASSIGN_OR_RETURN(const Call::Got got, Ask(method, request)->Receive(reply, timeout));
      if (got == Call::Got::kMessage) return absl::OkStatus();
      return absl::UnavailableError("the login got no answer");
    };
    return login_.Ensure(ask, After(timeout)).status();
  }

  std::unique_ptr<Call> Open(const char* method, const Message& first_request) override {
    return std::make_unique<GrpcCall>(stub_, method, first_request, /*last=*/false, login_.token());
  }

  std::unique_ptr<Call> Ask(const char* method, const Message& only_request) override {
    return std::make_unique<GrpcCall>(stub_, method, only_request, /*last=*/true, login_.token());
  }

 private:
  Stub stub_;
  Login login_;
};

grpc::ChannelArguments BulkArguments() {
  grpc::ChannelArguments arguments;
  // A limit on messages is checked only once one has arrived whole; a quota cuts it off.
  arguments.SetResourceQuota(grpc::ResourceQuota().Resize(kMostBufferedBytes));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  return arguments;
}

bool AwaitReady(grpc::Channel& channel, system_clock::time_point deadline) {
  grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
  do {
    if (!channel.WaitForStateChange(state, deadline)) return false;
    state = channel.GetState(/*try_to_connect=*/false);
  } while (state == GRPC_CHANNEL_CONNECTING);
  return state == GRPC_CHANNEL_READY;
}

}  // namespace

Result<bool> Call::Next(Message& response) {
  WATCHKV_ASSIGN_OR_RETURN(const Got got, Receive(response, kLongestSilence));
  if (got != Got::kNothingYet) return got == Got::kMessage;
  Cancel();
  return absl::UnavailableError("the server has fallen silent");
}

Result<std::unique_ptr<Remote>> Remote::Connect(const Origin& origin) {
  WATCHKV_RETURN_IF_ERROR(Login::Check(origin.login));
  WATCHKV_ASSIGN_OR_RETURN(const auto endpoints, ParseEndpoints(origin.urls, origin.tls));
  std::vector<bool> refused;
  absl::Status failure;
  for (const Endpoint& endpoint : endpoints) {
    WATCHKV_ASSIGN_OR_RETURN(auto channel, MakeChannel(endpoint, origin.tls, BulkArguments()));
    const auto deadline = system_clock::now() + origin.timeout;
    const bool ready = AwaitReady(*channel, deadline);
    refused.push_back(!ready && system_clock::now() < deadline);
    if (!ready) continue;
    auto remote = std::make_unique<GrpcRemote>(std::move(channel), origin.login);
    failure = CheckScheme(endpoint, remote->Greet(origin.timeout), After(origin.timeout));
    if (failure.ok()) failure = remote->LogIn(origin.timeout);
    if (failure.ok()) return remote;
    if (!IsInterruption(failure)) break;
  }
  return failure.ok() ? Unreachable(endpoints, refused, origin.tls, After(origin.timeout))
                      : failure;
}

}  // namespace watchkv::admin
