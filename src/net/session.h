#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

#include "net/account.h"
#include "net/event_loop.h"
#include "net/service.h"

namespace watchkv::net {

// The server's side of one connection's protocol: bytes in, bytes out, and no socket.
class Session {
 public:
  // `want_write` is called whenever there may be something new for TakeOutput.
  Session(EventLoop& loop, Service service, Account& account, Task want_write)
      : loop_(loop),
        service_(std::move(service)),
        account_(account),
        want_write_(std::move(want_write)) {}
  virtual ~Session() = default;

  // These two return false if the connection cannot go on.
  [[nodiscard]] virtual bool Receive(std::string_view bytes) = 0;
  // Appends about one socket write's worth. Call again until it appends nothing.
  [[nodiscard]] virtual bool TakeOutput(std::string& out) = 0;
  // If not, ask again after TakeOutput.
  virtual bool wants_input() const { return true; }
  // What it holds besides what its calls have told the account.
  virtual std::size_t overhead_bytes() const = 0;

  // Ends the unfinished requests that have been silent through kSweepsOfPatience of these.
  virtual void Sweep() = 0;
  // Takes no new calls, and asks the endless ones to finish.
  virtual void Drain() = 0;
  // The connection is about to be closed. Says why, if the protocol has a way.
  virtual void Dismiss(const absl::Status&) {}
  // Both sides have said all they will.
  virtual bool done() const = 0;
  // Once the connection is closed. Returns whether the rest are few enough for the destructor.
  virtual bool EndSomeCalls() { return true; }

  // The rest is for this session's calls.
  EventLoop& loop() { return loop_; }
  const Service& service() const { return service_; }
  Account& account() { return account_; }
  void WantWrite() { want_write_(); }
  // For a request that Sweep ends.
  absl::Status Impatience() const;

 private:
  EventLoop& loop_;
  const Service service_;
  Account& account_;
  Task want_write_;
};

}  // namespace watchkv::net
