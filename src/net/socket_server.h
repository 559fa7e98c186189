#pragma once

#include <memory>
#include <vector>

#include "base/status.h"
#include "net/event_loop.h"
#include "net/service.h"
#include "net/url.h"

namespace watchkv::net {

// Accepts connections and deals them out to the loops in turn. Call it from outside the loops.
class SocketServer {
 public:
  struct Worker {
    EventLoop* loop;
    Service service;
  };

  // Ports are accepted on `loop`.
  explicit SocketServer(EventLoop& loop);
  ~SocketServer();

  // Takes the port, and returns the address that it really got. Clients wait until Start.
  // Fails with ALREADY_EXISTS if the port is busy.
  Result<Url> Listen(const Url& url, Offer offer);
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
