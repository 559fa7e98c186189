// Slow to compile, like net/io.h: for this room only.
#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <memory>
#include <string>

#include "net/session.h"

namespace watchkv::net {

// TCP or Unix.
using Socket = boost::asio::generic::stream_protocol::socket;

// Moves bytes between one socket and its session, on one loop.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, Socket socket, const Service& service)
      : loop_(loop), socket_(std::move(socket)), service_(service) {}

  // `on_close` runs once, when the socket has been closed and every call has ended.
  void Start(Task on_close);
  // Closes once the calls in progress have been answered.
  void Drain();
  void Close();

 private:
  void Read();
  void OnRead(std::size_t size);
  // Starts the session, once the first bytes tell which HTTP it is.
  bool Greet(std::string_view bytes);
  void ScheduleWrite();
  void Write();

  EventLoop& loop_;
  Socket socket_;
  const Service service_;
  // Null at first, and once closed.
  std::unique_ptr<Session> session_;
  std::string first_bytes_;
  Timer greeting_deadline_{loop_};
  Task on_close_;
  std::string input_;
  std::string output_;
  bool reading_ = false;
  bool writing_ = false;
  bool write_scheduled_ = false;
};

}  // namespace watchkv::net
