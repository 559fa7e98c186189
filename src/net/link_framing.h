// A link's message is:  length (4 bytes, big-endian) | payload
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace watchkv::net {

void AppendLinkMessage(std::string& out, std::string_view head, std::string_view tail = {});

// Cuts a stream of bytes into messages. Its memory grows only as bytes arrive.
class LinkDecoder {
 public:
  // Takes one whole message from what was kept and then from `input`, or keeps all of `input` and
  // returns nothing. The message is valid until the next call, and as long as `input`'s bytes.
  Result<std::optional<std::string_view>> Next(std::string_view& input, std::size_t max_bytes);

 private:
  std::string kept_;
  bool kept_is_whole_ = false;
};

}  // namespace watchkv::net
