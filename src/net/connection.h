// Slow to compile, like net/io.h: for this room only.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <optional>
#include <string>

#include "net/http2_session.h"

namespace watchkv::net {

// Moves bytes between one socket and its HTTP/2 session, on one loop.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, boost::asio::ip::tcp::socket socket)
      : loop_(loop), socket_(std::move(socket)) {}

  // `on_close` runs once, when the socket has been closed and every call has ended.
  void Start(Router& router, Task on_close);
  // Closes once the calls in progress have been answered.
  void Drain();
  void Close();

 private:
  void Read();
  void OnRead(std::size_t size);
  void ScheduleWrite();
  void Write();

  EventLoop& loop_;
  boost::asio::ip::tcp::socket socket_;
  // Empty once closed.
  std::optional<Http2Session> session_;
  Task on_close_;
  std::string input_;
  std::string output_;
  bool reading_ = false;
  bool writing_ = false;
  bool write_scheduled_ = false;
};

}  // namespace watchkv::net
