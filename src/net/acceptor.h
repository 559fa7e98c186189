// Slow to compile, like net/io.h: for this room only.
#pragma once

#include <boost/asio/basic_socket_acceptor.hpp>

#include "net/connection.h"
#include "net/url.h"

namespace watchkv::net {

// One listening socket. After Open, for its loop's thread only.
class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  // Fails with ALREADY_EXISTS if the port is busy.
  static Result<std::shared_ptr<Acceptor>> Open(EventLoop& loop, const Url& url);
  Acceptor(EventLoop& loop, Url url, const Socket::endpoint_type& address);

  // With the real port.
  const Url& url() const { return url_; }

  // Each socket belongs to the loop that `choose_loop` gave just before.
  void Start(absl::AnyInvocable<EventLoop&()> choose_loop,
             absl::AnyInvocable<void(Socket)> on_socket);
  // The owner must call this. No callback follows.
  void Close();

 private:
  void Accept();

  Url url_;
  boost::asio::basic_socket_acceptor<Socket::protocol_type> acceptor_;
  absl::AnyInvocable<EventLoop&()> choose_loop_;
  absl::AnyInvocable<void(Socket)> on_socket_;
  Timer retry_;
  bool failing_ = false;
};

// For a TCP socket.
void TuneSocket(Socket& socket);

}  // namespace watchkv::net
