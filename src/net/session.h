#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

#include "net/event_loop.h"
#include "net/service.h"

namespace watchkv::net {

// The server's side of one connection's protocol: bytes in, bytes out, and no socket.
class Session {
 public:
  // `want_write` is called whenever there may be something new for TakeOutput.
  Session(EventLoop& loop, const Service& service, Task want_write)
      : loop_(loop), service_(service), want_write_(std::move(want_write)) {}
  virtual ~Session() = default;

  // These two return false if the connection cannot go on.
  [[nodiscard]] virtual bool Receive(std::string_view bytes) = 0;
  // Appends about one socket write's worth. Call again until it appends nothing.
  [[nodiscard]] virtual bool TakeOutput(std::string& out) = 0;
  // If not, ask again after TakeOutput.
  virtual bool wants_input() const { return true; }

  // Takes no new calls, and asks the endless ones to finish.
  virtual void Drain() = 0;
  // Both sides have said all they will.
  virtual bool done() const = 0;

  // The rest is for this session's calls.
  EventLoop& loop() { return loop_; }
  const Service& service() const { return service_; }
  void WantWrite() { want_write_(); }
  void AddBuffered(std::size_t bytes) { buffered_bytes_ += bytes; }
  void RemoveBuffered(std::size_t bytes) { buffered_bytes_ -= bytes; }
  absl::Status CheckBuffered() const;

 private:
  EventLoop& loop_;
  const Service service_;
  Task want_write_;
  std::size_t buffered_bytes_ = 0;
};

}  // namespace watchkv::net
