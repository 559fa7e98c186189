#pragma once

#include <absl/status/status.h>

#include <memory>
#include <string>
#include <string_view>

#include "net/call_meter.h"

namespace watchkv::net {

// One RPC, as a service sees it. Use it only on its loop's thread. Work that outlasts a callback
// holds a shared pointer to it; once the call has ended, its methods do nothing.
class Call : public std::enable_shared_from_this<Call> {
 public:
  virtual ~Call() = default;

  // Queues one message, whatever its size. A stream should first ask whether it is writable.
  virtual void Send(std::string message) = 0;
  // Ends the call after the queued messages.
  virtual void Finish(const absl::Status& status) = 0;

  // A request header's value, or empty. Only "token", "authorization", "hasleader" and those whose
  // names start with "watchkv-" are kept.
  virtual std::string_view metadata(std::string_view name) const = 0;
  // The Common Name of the client's verified certificate, under --client-cert-auth. Else empty.
  virtual std::string_view certificate_name() const = 0;
  // With its port. Empty for a Unix socket, and for a call that another member has relayed.
  virtual std::string_view client_address() const { return {}; }
  virtual bool is_grpc() const { return true; }

  // Neither finished, cancelled nor past its deadline.
  virtual bool open() const = 0;
  // Open, with little queued. When that comes true again, the handler gets OnWritable.
  virtual bool writable() const = 0;

  // Fails if the client has so many replies left to read that it should get no more to wait for.
  virtual absl::Status CheckRoom() const = 0;

  // Counts memory that the handler keeps for the client, until Release or the call's end. Fails if
  // the connection has had its share.
  virtual absl::Status Keep(std::size_t bytes) = 0;
  virtual void Release(std::size_t bytes) = 0;
  // How many times its size a reply takes on its way out.
  virtual std::size_t reply_weight() const { return 1; }

  // While paused, the handler gets no messages and flow control pushes back on the client.
  // ResumeReading delivers the waiting ones before it returns.
  virtual void PauseReading() = 0;
  virtual void ResumeReading() = 0;

  // The router starts it, and the call keeps it up to date.
  CallMeter& meter() { return meter_; }

 private:
  CallMeter meter_;
};

// The service's side of one call. It is destroyed when the call is over for any reason, but
// never during one of its own callbacks.
class CallHandler {
 public:
  virtual ~CallHandler() = default;

  // The bytes are valid only during the callback.
  virtual void OnMessage(std::string_view message) = 0;
  // The client will send no more.
  virtual void OnHalfClose() {}
  virtual void OnWritable() {}
  // The server is stopping. A call that would otherwise go on for ever should finish.
  virtual void OnDrain() {}
  // It can do nothing until a message comes, so silence is an unfinished request.
  virtual bool awaits_request() const { return false; }
};

// One for each loop.
class Router {
 public:
  virtual ~Router() = default;

  // `path` is "/package.Service/Method". Returns null for an unknown one.
  virtual std::unique_ptr<CallHandler> Open(std::string_view path, Call& call) = 0;
  virtual bool Has(std::string_view path) const = 0;
};

}  // namespace watchkv::net
