#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/limits.h"

namespace watchkv::net {

// A request's headers, gathered before it is known what kind of stream they open. A session has
// one and reuses it, so they cost no allocation.
class HeaderBlock {
 public:
  void Clear() {
    text_.clear();
    sizes_.clear();
    counted_bytes_ = 0;
    path_.clear();
    is_grpc_ = false;
  }

  void Add(std::string_view name, std::string_view value) {
    if (name == "content-type") is_grpc_ = value.starts_with("application/grpc");
    // As HTTP/2 counts them.
    counted_bytes_ += name.size() + value.size() + 32;
    if (too_large()) return;
    if (name == ":path") {
      path_ = value;
      return;
    }
    text_.append(name).append(value);
    sizes_.emplace_back(name.size(), value.size());
  }

  // All but the path.
  void ForEach(auto visit) const {
    const char* next = text_.data();
    for (const auto& [name_size, value_size] : sizes_) {
      visit(std::string_view(next, name_size), std::string_view(next + name_size, value_size));
      next += name_size + value_size;
    }
  }

  const std::string& path() const { return path_; }
  bool is_grpc() const { return is_grpc_; }
  bool too_large() const { return counted_bytes_ > kMaxHeaderBytes; }

 private:
  std::string path_;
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
  virtual void OnDrain() = 0;
  virtual void OnResponseEnd() = 0;
  // The stream is gone. Destroys the handler.
  virtual void Detach() = 0;
};

}  // namespace watchkv::net
