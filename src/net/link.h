// A connection that carries whole messages both ways.
#pragma once

#include <absl/functional/any_invocable.h>

#include <memory>
#include <string_view>

#include "base/status.h"
#include "net/event_loop.h"
#include "net/tls_context.h"
#include "net/url.h"

namespace watchkv::net {

class Acceptor;

// No callback comes from inside a call of Link's methods, or of Dial.
class LinkHandler {
 public:
  virtual ~LinkHandler() = default;

  // The bytes are valid only during the callback.
  virtual void OnMessage(std::string_view message) = 0;
  // All that was sent has gone to the kernel.
  virtual void OnDrained() {}
  // Comes once, also for a failed dial or handshake. `why` is OK only after CloseWhenSent.
  virtual void OnClosed(const absl::Status& why) = 0;
};

// For its loop's thread only. Destroying it closes it with no further callback, and is safe inside
// its callbacks. Once closed, its methods do nothing.
class Link {
 public:
  static constexpr std::size_t kFirstMaxMessageBytes = 64 << 10;

  virtual ~Link() = default;

  // An accepted link needs one before the turn ends.
  virtual void SetHandler(LinkHandler& handler) = 0;
  // Queues one message, which is `head` and then `tail`, to leave at the end of the turn, or once
  // the link is up. The sender bounds the queue, by unsent_bytes.
  virtual void Send(std::string_view head, std::string_view tail = {}) = 0;
  // Writes now what the kernel will take.
  virtual void Flush() = 0;
  virtual std::size_t unsent_bytes() const = 0;
  // So far, also of a message that is not yet whole.
  virtual std::uint64_t received_bytes() const = 0;
  // A larger incoming message closes the link. It counts from the next message delivered.
  virtual void SetMaxMessageBytes(std::size_t bytes) = 0;
  virtual void PauseReading() = 0;
  virtual void ResumeReading() = 0;
  // Delivers nothing more, and closes once the other side has what was sent.
  virtual void CloseWhenSent() = 0;
  // The other side's IP address, for messages. Empty until connected, and for a Unix socket.
  virtual const std::string& remote_address() const = 0;
};

// `tls` is needed for https and unixs, and must outlive the link. Gives up after 10 seconds.
std::unique_ptr<Link> Dial(EventLoop& loop, const Url& url, TlsContext* tls, LinkHandler& handler);

// Start and destroy it on its loop's thread, or while the loop is not running.
class LinkListener {
 public:
  // Fails with ALREADY_EXISTS if the port is busy.
  static Result<std::unique_ptr<LinkListener>> Listen(EventLoop& loop, const Url& url,
                                                      TlsContext* tls);
  LinkListener(EventLoop& loop, std::shared_ptr<Acceptor> acceptor, TlsContext* tls)
      : loop_(loop), acceptor_(std::move(acceptor)), tls_(tls) {}
  ~LinkListener();

  // With the real port.
  const Url& url() const;
  // A link is handed over before its handshake, and delivers nothing unless that succeeds.
  void Start(absl::AnyInvocable<void(std::unique_ptr<Link>)> on_link);

 private:
  EventLoop& loop_;
  const std::shared_ptr<Acceptor> acceptor_;
  TlsContext* const tls_;
};

}  // namespace watchkv::net
