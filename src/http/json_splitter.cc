#include "http/json_splitter.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <utility>

namespace watchkv::http {
namespace {

// protobuf prints 64 levels of messages. Deeper than this, a transaction could commit and then
// have no reply.
constexpr int kMaxDepth = 90;

}  // namespace

void JsonSplitter::Append(std::string_view piece) {
  buffer_.erase(0, start_);
  scanned_ -= std::exchange(start_, 0);
  buffer_.append(piece);
}

Result<std::optional<std::string>> JsonSplitter::Next() {
  while (scanned_ < buffer_.size()) {
    const char byte = buffer_[scanned_++];
    if (depth_ == 0 && byte != '{') {
      if (!absl::ascii_isspace(byte)) return Invalid("a request must be a JSON object");
      start_ = scanned_;
      continue;
    }
    const bool ended = Scan(byte);
    if (depth_ > kMaxDepth) {
      return Invalid(fmt::format("the JSON is nested more than {} deep", kMaxDepth));
    }
    if (scanned_ - start_ > max_object_bytes_) {
      return absl::ResourceExhaustedError(
          fmt::format("watchkv: the request's JSON exceeds {} bytes", max_object_bytes_));
    }
    if (!ended) continue;
    const std::size_t start = std::exchange(start_, scanned_);
    return buffer_.substr(start, scanned_ - start);
  }
  if (depth_ == 0) {
    std::string().swap(buffer_);
    start_ = scanned_ = 0;
  }
  return std::nullopt;
}

bool JsonSplitter::Scan(char byte) {
  if (in_string_) {
    if (std::exchange(escaped_, false)) return false;
    escaped_ = byte == '\\';
    in_string_ = byte != '"';
    return false;
  }
  in_string_ = byte == '"';
  if (byte == '{' || byte == '[') ++depth_;
  return (byte == '}' || byte == ']') && --depth_ == 0;
}

}  // namespace watchkv::http
