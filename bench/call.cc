#include "bench/call.h"

#include <arpa/inet.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <cstring>

#include "bench/system.h"

namespace watchkv::bench {
namespace {

// A message's frame starts with a compression flag and a big-endian length.
constexpr std::size_t kPrefixBytes = 5;

// The size of the frame that `start` begins, or of the prefix while that is incomplete.
std::size_t FrameSize(std::string_view start) {
  if (start.size() < kPrefixBytes) return kPrefixBytes;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data() + 1, sizeof length);
  length = ntohl(length);
  if (start[0] != 0 || length > kMaxReplyBytes) Fail("a reply is compressed or over 1 GiB");
  return kPrefixBytes + length;
}

}  // namespace

void Parse(std::string_view bytes, Message& message) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    Fail("received a malformed {}", message.GetTypeName());
  }
}

void Call::Send(const Message& request) {
  const std::size_t size = request.ByteSizeLong();
  const std::size_t start = output_.size();
  output_.resize(start + kPrefixBytes + size);
  auto* frame = reinterpret_cast<std::uint8_t*>(&output_[start]);
  const std::uint32_t length = htonl(size);
  std::memcpy(frame + 1, &length, sizeof length);
  request.SerializeWithCachedSizesToArray(frame + kPrefixBytes);
}

std::size_t Call::TakeOutput(std::span<std::uint8_t> space) {
  const std::size_t size =
      output_.copy(reinterpret_cast<char*>(space.data()), space.size(), output_taken_);
  output_taken_ += size;
  if (output_taken_ == output_.size()) {
    output_.clear();
    output_taken_ = 0;
  }
  return size;
}

void Call::ReceiveHeader(std::string_view name, std::string_view value) {
  if (name == "grpc-status") status_ = value;
  if (name == "grpc-message") status_message_ = value;
}

void Call::ReceiveData(std::string_view data) {
  while (!data.empty()) {
    if (partial_.empty() && FrameSize(data) <= data.size()) {
      const std::size_t size = FrameSize(data);
      Deliver(data.substr(0, size));
      data.remove_prefix(size);
      continue;
    }
    const std::string_view piece = data.substr(0, FrameSize(partial_) - partial_.size());
    partial_ += piece;
    data.remove_prefix(piece.size());
    if (partial_.size() == FrameSize(partial_)) {
      Deliver(partial_);
      partial_.clear();
    }
  }
}

void Call::Deliver(std::string_view frame) {
  ++replies_;
  OnReply(frame.substr(kPrefixBytes));
}

void Call::OnFailure(std::string_view status, std::string_view message) {
  Fail("{} failed with gRPC status {}: {}", method_, status, message);
}

void Call::Close(std::uint32_t http2_error) {
  if (status_.empty()) Fail("{} ended with no gRPC status (HTTP/2 error {})", method_, http2_error);
  if (status_ != "0") return OnFailure(status_, status_message_);
  if (kind_ == kStream) Fail("the server ended {}", method_);
  if (!partial_.empty()) Fail("{} ended within a reply", method_);
  if (kind_ == kUnary && replies_ != 1) Fail("{} did not get exactly one reply", method_);
  replies_ = 0;
  status_.clear();
  OnFinish();
}

}  // namespace watchkv::bench
