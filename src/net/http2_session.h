#pragma once

#include <absl/container/flat_hash_map.h>
#include <nghttp2/nghttp2.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/http2_stream.h"
#include "net/reset_filter.h"
#include "net/session.h"

namespace watchkv::net {

// An HTTP/2 connection, whose streams are gRPC calls or plain exchanges.
class Http2Session final : public Session {
 public:
  Http2Session(EventLoop& loop, const Service& service, Account& account, Task want_write);
  ~Http2Session() override;

  bool Receive(std::string_view bytes) override;
  bool TakeOutput(std::string& out) override;
  std::size_t overhead_bytes() const override;
  void Sweep() override;
  void Drain() override;
  void Dismiss(const absl::Status& why) override;
  bool done() const override;
  bool EndSomeCalls() override;

  // All that a server says on a connection that it will not serve.
  static std::string Farewell(std::string_view why);

  // The rest is for this session's streams.
  nghttp2_session* raw() { return session_; }
  static nghttp2_data_provider BodyOf(Http2Stream& stream);

 private:
  struct Callbacks;

  void OpenStream(std::int32_t stream_id);
  Http2Stream* Find(std::int32_t stream_id);

  nghttp2_session* session_ = nullptr;
  ResetFilter reset_filter_;
  HeaderBlock headers_;
  // Set while a request's headers are coming in.
  std::optional<int> header_sweeps_;
  absl::flat_hash_map<std::int32_t, std::shared_ptr<Http2Stream>> streams_;
  // Taken from `streams_` when the connection closed, and yet to be detached.
  std::vector<std::shared_ptr<Http2Stream>> ending_;
  // A request's body usually follows its headers at once, and then needs no lookup.
  std::pair<std::int32_t, Http2Stream*> newest_;
  // Only during TakeOutput.
  std::string* out_ = nullptr;
  std::vector<std::int32_t> writable_again_;
  bool dismissed_ = false;
};

}  // namespace watchkv::net
