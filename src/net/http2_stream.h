#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "net/limits.h"

namespace watchkv::net {

inline bool IsKeptMetadata(std::string_view name) {
  return name == "token" || name == "authorization" || name == "hasleader" ||
         name.starts_with("watchkv-");
}

// A request's headers, gathered before it is known what kind of stream they open. A session has
// one and reuses it, so they cost no allocation.
class HeaderBlock {
 public:
  void Clear() {
    path_.clear();
    authority_.clear();
    text_.clear();
    sizes_.clear();
    counted_bytes_ = 0;
    is_grpc_ = false;
  }

  // So that one large request does not leave its connection large.
  void Shrink() {
    constexpr std::size_t kUsualBytes = 4 << 10;
    if (counted_bytes_ > kUsualBytes) std::ignore = std::exchange(*this, {});
  }

  void Add(std::string_view name, std::string_view value, bool grpc_is_offered) {
    // As HTTP/2 counts them.
    counted_bytes_ += name.size() + value.size() + 32;
    if (name == "content-type" && grpc_is_offered && value.starts_with("application/grpc")) {
      is_grpc_ = true;
    } else if (name == ":path") {
      path_.append(value);
    } else if (name == ":authority") {
      authority_.append(value);
    } else if (name == ":method") {
      if (method_ != value) method_ = value;
    } else if (!too_large() && IsNeeded(name)) {
      text_.append(name).append(value);
      sizes_.emplace_back(name.size(), value.size());
    }
  }

  // Visits those that have no accessor of their own.
  void ForEach(auto visit) const {
    const char* next = text_.data();
    for (const auto& [name_size, value_size] : sizes_) {
      visit(std::string_view(next, name_size), std::string_view(next + name_size, value_size));
      next += name_size + value_size;
    }
  }

  const std::string& method() const { return method_; }
  const std::string& path() const { return path_; }
  const std::string& authority() const { return authority_; }
  bool is_grpc() const { return is_grpc_; }
  std::size_t kept_bytes() const { return text_.size(); }
  bool too_large() const { return counted_bytes_ > kMaxHeaderBytes; }

 private:
  // Copying the rest would add a few percent to the cost of a call.
  bool IsNeeded(std::string_view name) const {
    return is_grpc_ ? name.starts_with("grpc-") || IsKeptMetadata(name) : name != ":scheme";
  }

  std::string method_;
  std::string path_;
  std::string authority_;
  std::string text_;
  std::vector<std::pair<std::size_t, std::size_t>> sizes_;
  std::size_t counted_bytes_ = 0;
  bool is_grpc_ = false;
};

inline nghttp2_nv Http2Header(std::string_view name, std::string_view value, std::uint8_t flags) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

// One stream as its session sees it, in the order in which the stream's life calls it.
class Http2Stream {
 public:
  virtual ~Http2Stream() = default;

  virtual void OnHeaders(const HeaderBlock& headers) = 0;
  virtual void OnData(std::string_view data) = 0;
  virtual void OnRequestEnd() = 0;
  // Says how many bytes, up to `room`, MoveOutput will give. Follows nghttp2's read callback.
  virtual ssize_t PlanOutput(std::size_t room, std::uint32_t& flags) = 0;
  // Returns whether that made the stream writable again.
  virtual bool MoveOutput(std::string& out, std::size_t count) = 0;
  virtual void OnWritable() = 0;
  virtual void Sweep() = 0;
  virtual void OnDrain() = 0;
  // Nothing more can be sent, but Detach may be some turns away.
  virtual void OnDisconnect() {}
  // The stream is gone. Destroys the handler.
  virtual void Detach() = 0;
};

}  // namespace watchkv::net
