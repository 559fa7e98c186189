#include "admin/remote.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/resource_quota.h>

#include "base/log.h"
#include "client/endpoint.h"
#include "disk/file.h"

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
  GrpcCall(Stub& stub, const char* method, const Message& request, bool last) {
    // A member cut off from its cluster should say so, not leave a watch silent.
    context_.AddMetadata("hasleader", "true");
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
  explicit GrpcRemote(std::shared_ptr<grpc::Channel> channel) : stub_(std::move(channel)) {}

  std::unique_ptr<Call> Open(const char* method, const Message& first_request) override {
    return std::make_unique<GrpcCall>(stub_, method, first_request, /*last=*/false);
  }

  std::unique_ptr<Call> Ask(const char* method, const Message& only_request) override {
    return std::make_unique<GrpcCall>(stub_, method, only_request, /*last=*/true);
  }

 private:
  Stub stub_;
};

Result<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return std::string();
  WATCHKV_ASSIGN_OR_RETURN(const disk::File file, disk::File::Open(path, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(std::string text, file.ReadAll());
  if (!absl::StrContains(text, "-----BEGIN ")) return Invalid(Quoted(path) + " is not a PEM file");
  return text;
}

Result<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const Origin& origin, bool tls) {
  if (!tls) {
    if (origin.ca_file.empty() && origin.cert_file.empty()) {
      return grpc::InsecureChannelCredentials();
    }
    return Invalid("certificates need an https:// address");
  }
  grpc::SslCredentialsOptions options;
  WATCHKV_ASSIGN_OR_RETURN(options.pem_root_certs, ReadPem(origin.ca_file));
  WATCHKV_ASSIGN_OR_RETURN(options.pem_cert_chain, ReadPem(origin.cert_file));
  WATCHKV_ASSIGN_OR_RETURN(options.pem_private_key, ReadPem(origin.key_file));
  return grpc::SslCredentials(options);
}

Result<std::shared_ptr<grpc::Channel>> Dial(const Origin& origin, absl::string_view url) {
  const bool tls = absl::ConsumePrefix(&url, "https://");
  WATCHKV_ASSIGN_OR_RETURN(const Endpoint endpoint, ParseEndpoint(std::string(url)));
  WATCHKV_ASSIGN_OR_RETURN(const auto credentials, Credentials(origin, tls));
  grpc::ChannelArguments arguments;
  // A limit on messages is checked only once one has arrived whole; a quota cuts it off.
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetResourceQuota(grpc::ResourceQuota().Resize(kMostBufferedBytes));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // In the shared pool a new channel would inherit an old one's failure and back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (endpoint.local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(endpoint.target, credentials, arguments);
}

bool AwaitReady(grpc::Channel& channel, system_clock::time_point deadline) {
  while (true) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return true;
    if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING) return false;
    if (!channel.WaitForStateChange(state, deadline)) return false;
  }
}

}  // namespace

Result<bool> Call::Next(Message& response) {
  WATCHKV_ASSIGN_OR_RETURN(const Got got, Receive(response, kLongestSilence));
  if (got != Got::kNothingYet) return got == Got::kMessage;
  Cancel();
  return absl::UnavailableError("the server has fallen silent");
}

Result<std::unique_ptr<Remote>> Remote::Connect(const Origin& origin) {
  for (const std::string& url : origin.urls) {
    WATCHKV_ASSIGN_OR_RETURN(auto channel, Dial(origin, url));
    if (AwaitReady(*channel, system_clock::now() + origin.timeout)) {
      return std::make_unique<GrpcRemote>(std::move(channel));
    }
  }
  const std::string urls = absl::StrJoin(origin.urls, ", ");
  return absl::UnavailableError(
      "no server answers at " + urls +
      (absl::StrContains(urls, "https://") ? ", or the certificates do not suit it" : ""));
}

}  // namespace watchkv::admin
