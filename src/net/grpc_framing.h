// gRPC's conventions on top of an HTTP/2 stream, as functions of bytes alone.
//
// A message is:  compressed (1 byte) | length (4 bytes, big-endian) | payload
#pragma once

#include <absl/container/inlined_vector.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace watchkv::net {

absl::Status CheckMessageSize(std::size_t size, std::size_t max_bytes);

// Takes the first whole message off `input`, or returns nothing and leaves a partial one.
// A compressed message is inflated into `scratch`, if `gzip` says that the call may have them.
Result<std::optional<std::string_view>> TakeMessage(std::string_view& input, bool gzip,
                                                    std::size_t max_bytes, std::string& scratch);

// Messages on their way out, handed over in pieces of any size.
class MessageQueue {
 public:
  void Push(std::string message);
  // Moves `count` bytes, at most bytes(), to the end of `out`.
  void MoveTo(std::string& out, std::size_t count);
  std::size_t bytes() const { return bytes_; }

 private:
  absl::InlinedVector<std::string, 1> messages_;
  std::size_t front_ = 0;
  // How much of the front message has gone, its prefix included.
  std::size_t sent_ = 0;
  std::size_t bytes_ = 0;
};

// Reads a grpc-timeout header such as "250m".
std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text);

// Percent-encodes a status message for the grpc-message trailer, cut to a size clients accept.
std::string EncodeStatusMessage(std::string_view text);

}  // namespace watchkv::net
