#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>

#include "bench/call.h"
#include "bench/event_loop.h"
#include "bench/system.h"

struct nghttp2_session;

namespace watchkv::bench {

// One HTTP/2 connection to the server. Never destroy it from inside a call's callback.
class Connection {
 public:
  // How much the server may send unasked: 1 GiB, or HTTP/2's default of 64 KiB.
  enum Window { kLargeWindow, kDefaultWindow };

  Connection(EventLoop& loop, const Port& port, Window window = kLargeWindow);
  Connection(const Connection&) = delete;
  ~Connection();

  // Sends the requests that `call` has queued. It must stay alive while the loop runs it.
  void Start(Call& call);
  // A connection that does not read grants the server no more window either.
  void SetReading(bool reading);

  // The rest is for EventLoop.
  void ScheduleWrite();
  void Write();
  void Read(std::span<std::uint8_t> buffer);

 private:
  struct Callbacks;

  // Throws what a callback threw, or nghttp2's error if `result` is negative.
  void CheckSession(std::int64_t result) const;
  void UpdateInterest();

  EventLoop& loop_;
  Descriptor socket_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::string output_;
  bool write_scheduled_ = false;
  bool reading_ = true;
  std::uint32_t interest_;
  // Exceptions must not unwind through nghttp2, so callbacks leave them here.
  std::exception_ptr failure_;
};

}  // namespace watchkv::bench
