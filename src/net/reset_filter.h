#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace watchkv::net {

// gRPC's C core, when a call is cancelled before its headers have left, resets a stream that it
// never opened. etcd ignores that, but nghttp2 would end the connection with all its calls. This
// follows the frames' boundaries and gives such a reset a type that nghttp2 skips.
class ResetFilter {
 public:
  // Gives the bytes to `sink`, usually in one piece. Returns false as soon as `sink` does.
  bool Pass(std::string_view bytes, absl::FunctionRef<bool(std::string_view)> sink);

 private:
  // Takes note of a whole frame header. Returns whether it had to be changed.
  bool Inspect();

  // Before the next frame header. The client's preface comes first.
  std::size_t bytes_to_skip_ = 24;
  // length (3 bytes) | type | flags | stream (4 bytes)
  std::array<unsigned char, 9> header_{};
  std::size_t header_bytes_ = 0;
  std::uint32_t last_opened_ = 0;
};

}  // namespace watchkv::net
