// The Asio side of an event loop. Slow to compile: include it only where sockets are used.
#pragma once

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "net/event_loop.h"
#include "net/limits.h"

namespace watchkv::net {

struct EventLoop::Io {
  boost::asio::io_context context{1};
  // Stands for all the loop's timers, so that starting one costs no system call.
  boost::asio::steady_timer alarm{context};

  // For whichever connection has its turn.
  std::array<char, kMaxSocketReadBytes> received;
  std::array<char, kMaxSocketReadBytes + kTlsRecordBytes> decrypted;
  std::string to_send;
  std::string encrypted;
};

}  // namespace watchkv::net
