#pragma once

#include <memory>
#include <vector>

#include "base/status.h"
#include "net/call.h"
#include "net/event_loop.h"
#include "net/url.h"

namespace watchkv::net {

// Accepts connections and deals them out to the loops in turn. Call it from outside the loops.
class TcpServer {
 public:
  struct Worker {
    EventLoop* loop;
    Router* router;
  };

  // Ports are accepted on `loop`.
  explicit TcpServer(EventLoop& loop);
  ~TcpServer();

  // Takes the port, and returns the address that it really got. Clients wait until Start.
  Result<Url> Listen(const Url& url);
  void Start(const std::vector<Worker>& workers);
  // Lets calls in progress finish for up to `grace`, and returns once every connection is closed.
  // The loops must be running.
  void Shutdown(Clock::duration grace);

 private:
  class Listener;
  class ConnectionSet;

  EventLoop& loop_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::vector<std::unique_ptr<ConnectionSet>> sets_;
  std::size_t next_set_ = 0;
};

}  // namespace watchkv::net
