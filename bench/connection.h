#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>

#include "bench/call.h"
#include "bench/channel.h"

struct nghttp2_session;

namespace watchkv::bench {

// One HTTP/2 connection to the server. Never destroy it from inside a call's callback.
class Connection : public Channel {
 public:
  // How much the server may send unasked: 1 GiB, or HTTP/2's default of 64 KiB.
  enum Window { kLargeWindow, kDefaultWindow };

  Connection(EventLoop& loop, const Address& address, Window window = kLargeWindow);

  // Sends the requests that `call` has queued. It must stay alive while the loop runs it.
  // Returns its stream's id.
  std::int32_t Start(Call& call);
  // Sends the requests that a stream's call has queued since.
  void Resume(std::int32_t stream);

 private:
  struct Callbacks;

  void Receive(std::string_view bytes) override;
  void FillOutput() override;
  bool HoldsOutput() const override;

  // Throws what a callback threw, or nghttp2's error if `result` is negative.
  void CheckSession(std::int64_t result) const;

  const std::string_view scheme_;
  const std::string token_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  // Exceptions must not unwind through nghttp2, so callbacks leave them here.
  std::exception_ptr failure_;
};

}  // namespace watchkv::bench
