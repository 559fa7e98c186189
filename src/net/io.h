// The Asio side of an event loop. Slow to compile: include it only where sockets are used.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "net/event_loop.h"

namespace watchkv::net {

struct EventLoop::Io {
  boost::asio::io_context context{1};
  // Stands for all the loop's timers, so that starting one costs no system call.
  boost::asio::steady_timer alarm{context};
};

}  // namespace watchkv::net
