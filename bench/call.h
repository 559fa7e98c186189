#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace google::protobuf {
class MessageLite;
}

namespace watchkv::bench {

using Message = google::protobuf::MessageLite;

inline constexpr std::string_view kPutMethod = "/etcdserverpb.KV/Put";
inline constexpr std::string_view kRangeMethod = "/etcdserverpb.KV/Range";
inline constexpr std::string_view kTxnMethod = "/etcdserverpb.KV/Txn";
inline constexpr std::string_view kCompactMethod = "/etcdserverpb.KV/Compact";
inline constexpr std::string_view kWatchMethod = "/etcdserverpb.Watch/Watch";

inline constexpr std::size_t kMaxReplyBytes = 1 << 30;

// Fails if the bytes are not such a message.
void Parse(std::string_view bytes, Message& message);

// gRPC's framing and status for one call. Once finished it can be started again, with its buffers.
class Call {
 public:
  // A download has one request, and replies until the server ends it.
  enum Kind { kUnary, kDownload, kStream };

  Call(std::string_view method, Kind kind) : method_(method), kind_(kind) {}
  Call(const Call&) = delete;
  virtual ~Call() = default;

  // Queues a request, which leaves after Connection::Start.
  void Send(const Message& request);

  // The rest is for Connection.
  std::string_view method() const { return method_; }
  Kind kind() const { return kind_; }
  bool has_output() const { return !output_.empty(); }
  std::size_t TakeOutput(std::span<std::uint8_t> space);
  void ReceiveHeader(std::string_view name, std::string_view value);
  void ReceiveData(std::string_view data);
  // Fails unless the status is OK, and this was a download or a unary call that got one reply.
  void Close(std::uint32_t http2_error);

 private:
  virtual void OnReply(std::string_view reply) = 0;
  virtual void OnFinish() {}
  // The status was not OK. Unless replaced, that fails the workload.
  virtual void OnFailure(std::string_view status, std::string_view message);

  void Deliver(std::string_view frame);

  std::string_view method_;
  Kind kind_;
  std::string output_;
  std::size_t output_taken_ = 0;
  // The start of a reply that spans reads or HTTP/2 frames.
  std::string partial_;
  std::size_t replies_ = 0;
  std::string status_;
  std::string status_message_;
};

}  // namespace watchkv::bench
