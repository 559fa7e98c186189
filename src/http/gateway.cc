#include "http/gateway.h"

#include <google/protobuf/descriptor.h>

#include <array>
#include <map>

#include "http/bridge.h"
#include "http/errors.h"
#include "http/json.h"
#include "http/json_splitter.h"
#include "net/grpc_framing.h"

namespace watchkv::http {
namespace {

using google::protobuf::MethodDescriptor;

// The table has the first; older clients use the others.
constexpr std::array<std::string_view, 3> kEtcdPrefixes{"/v3/", "/v3beta/", "/v3alpha/"};
// Where etcd has methods that the table lacks. They get the same code as over gRPC.
constexpr std::array<std::string_view, 2> kUnimplemented{"/v3/cluster/member/",
                                                         "/v3/maintenance/downgrade"};
// Base64 and the field names make JSON larger than the message that it stands for.
constexpr std::size_t kJsonBytesPerMessageByte = 2;

std::string Canonical(std::string_view path) {
  for (const std::string_view prefix : kEtcdPrefixes) {
    if (path.starts_with(prefix)) {
      return std::string(kEtcdPrefixes.front()).append(path.substr(prefix.size()));
    }
  }
  return std::string(path);
}

Bridge::Converter ReplyToJson(const MethodDescriptor& shape) {
  return [&shape](const std::string& reply) {
    return shape.server_streaming() ? ToJson(*shape.output_type(), reply, R"({"result":)", "}\n")
                                    : ToJson(*shape.output_type(), reply);
  };
}

class GatewayCall final : public Bridge {
 public:
  GatewayCall(Context& context, const std::shared_ptr<net::Exchange>& exchange,
              const MethodDescriptor& shape)
      : Bridge(context, exchange, ReplyToJson(shape)),
        shape_(shape),
        body_(kJsonBytesPerMessageByte * exchange->service().max_message_bytes) {}

  using Bridge::Open;

  void PauseReading() override {
    paused_ = true;
    exchange().SetPaused(true);
  }

  void ResumeReading() override {
    if (std::exchange(paused_, false)) ReadRequests();
  }

  void OnBody(std::string_view piece) override {
    if (!open() || !wants_request()) return;
    body_.Append(piece);
    ReadRequests();
    if (body_.within_object()) {
      if (const absl::Status room = CheckRoom(); !room.ok()) Finish(room);
    }
  }

  void OnBodyEnd() override {
    body_ended_ = true;
    ReadRequests();
  }

 private:
  // As in etcd, whatever follows a single request is ignored.
  bool wants_request() const { return shape_.client_streaming() || !had_request_; }

  void ReadRequests() {
    if (std::exchange(reading_, true)) return;
    while (open() && !paused_ && !decoding_) {
      if (decoded_) {
        Deliver(*std::exchange(decoded_, std::nullopt));
      } else if (!DecodeNext()) {
        break;
      }
    }
    reading_ = false;
    SetRequestBytes(body_.buffered_bytes() + (decoding_ || decoded_ ? last_json_bytes_ : 0));
    exchange().SetPaused(paused_ || decoding_);
  }

  // Returns whether there was a request.
  bool DecodeNext() {
    Result<std::optional<std::string>> json = wants_request() ? body_.Next() : std::nullopt;
    if (json.ok() && !*json && body_ended_) {
      if (body_.within_object()) {
        json = Invalid("the request ends in the middle of a JSON object");
      } else if (wants_request() && !shape_.client_streaming()) {
        json = std::optional<std::string>("{}");
      } else if (!std::exchange(half_close_told_, true)) {
        handler().OnHalfClose();
      }
    }
    if (!json.ok()) Finish(json.status());
    if (!json.ok() || !*json) return false;
    had_request_ = decoding_ = true;
    last_json_bytes_ = (*json)->size();
    const auto& type = *shape_.input_type();
    Convert([&type](const std::string& text) { return FromJson(type, text); }, **std::move(json),
            [this](Result<std::string> message) { OnDecoded(std::move(message)); });
    return true;
  }

  void OnDecoded(Result<std::string> message) {
    if (!message.ok()) return Finish(message.status());
    const absl::Status fits =
        net::CheckMessageSize(message->size(), exchange().service().max_message_bytes);
    if (!fits.ok()) return Finish(fits);
    decoded_ = *std::move(message);
    decoding_ = false;
    ReadRequests();
  }

  void Emit(std::string text) override {
    if (!shape_.server_streaming()) {
      reply_ = std::move(text);
      return;
    }
    exchange().BeginStream(200, kJson);
    exchange().Write(std::move(text));
  }

  void Conclude(const absl::Status& status) override {
    if (shape_.server_streaming()) {
      exchange().BeginStream(HttpStatusOf(status), kJson);
      if (!status.ok()) exchange().Write(StreamErrorLine(status));
      return exchange().End();
    }
    if (!status.ok()) return RespondWithError(exchange(), status);
    exchange().Respond(200, kJson, std::move(reply_));
  }

  const MethodDescriptor& shape_;
  JsonSplitter body_;
  // The handler may have paused while a worker was decoding this.
  std::optional<std::string> decoded_;
  // A unary method's, until its status is known.
  std::string reply_;
  std::size_t last_json_bytes_ = 0;
  bool had_request_ = false;
  bool body_ended_ = false;
  bool half_close_told_ = false;
  bool paused_ = false;
  bool reading_ = false;
  bool decoding_ = false;
};

absl::Status NoMethodAt(const std::string& path) {
  const auto is_under = [&path](std::string_view prefix) { return path.starts_with(prefix); };
  return std::ranges::any_of(kUnimplemented, is_under)
             ? absl::UnimplementedError("unknown method " + path)
             : absl::NotFoundError("Not Found");
}

}  // namespace

bool IsGatewayPath(std::string_view path) {
  return path.starts_with("/watchkv/") || Canonical(path).starts_with(kEtcdPrefixes.front());
}

const api::Method* MethodAt(std::string_view path) {
  static const auto by_path = [] {
    std::map<std::string_view, const api::Method*> paths;
    for (const api::Method& method : api::AllMethods()) {
      for (const std::string_view its_path : method.http_paths) paths[its_path] = &method;
    }
    return paths;
  }();
  const auto found = by_path.find(Canonical(path));
  return found == by_path.end() ? nullptr : found->second;
}

std::shared_ptr<net::ExchangeHandler> OpenGateway(Context& context,
                                                  const std::shared_ptr<net::Exchange>& exchange,
                                                  std::string_view path) {
  const api::Method* method = MethodAt(path);
  if (!method) {
    RespondWithError(*exchange, NoMethodAt(Canonical(path)));
    return nullptr;
  }
  if (exchange->request().method != "POST") {
    exchange->AddHeader("Allow", "POST");
    RespondWithError(*exchange, absl::UnimplementedError("Method Not Allowed"));
    return nullptr;
  }
  const auto call = std::make_shared<GatewayCall>(context, exchange, *method->descriptor);
  call->Open(*method);
  return call;
}

}  // namespace watchkv::http
