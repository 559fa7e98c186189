#pragma once

#include <absl/container/flat_hash_map.h>
#include <nghttp2/nghttp2.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/call.h"
#include "net/event_loop.h"

namespace watchkv::net {

class GrpcCall;

// The server's side of one HTTP/2 connection: bytes in, bytes out, and no socket.
class Http2Session {
 public:
  // `want_write` is called whenever there may be something new for TakeOutput.
  Http2Session(EventLoop& loop, Router& router, Task want_write);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  // These two return false if the connection cannot go on.
  [[nodiscard]] bool Receive(std::string_view bytes);
  // Appends about one socket write's worth. Call again until it appends nothing.
  [[nodiscard]] bool TakeOutput(std::string& out);

  // Takes no new calls, and asks the endless ones to finish.
  void Drain();
  // Both sides have said all they will.
  bool done() const;

  // The rest is for this session's calls.
  EventLoop& loop() { return loop_; }
  nghttp2_session* raw() { return session_; }
  static nghttp2_data_provider BodyOf(GrpcCall& call);
  void WantWrite() { want_write_(); }
  void AddBuffered(std::size_t bytes) { buffered_bytes_ += bytes; }
  void RemoveBuffered(std::size_t bytes) { buffered_bytes_ -= bytes; }
  absl::Status CheckBuffered() const;

 private:
  struct Callbacks;

  GrpcCall* Find(std::int32_t stream_id);

  EventLoop& loop_;
  Router& router_;
  Task want_write_;
  nghttp2_session* session_ = nullptr;
  absl::flat_hash_map<std::int32_t, std::shared_ptr<GrpcCall>> calls_;
  std::size_t buffered_bytes_ = 0;
  // Only during TakeOutput.
  std::string* out_ = nullptr;
  std::vector<std::int32_t> writable_again_;
};

}  // namespace watchkv::net
