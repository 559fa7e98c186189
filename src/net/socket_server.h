#pragma once

#include <memory>
#include <vector>

#include "base/status.h"
#include "net/budget.h"
#include "net/event_loop.h"
#include "net/service.h"
#include "net/tls_context.h"
#include "net/url.h"

namespace watchkv::net {

class Acceptor;

// Accepts connections and deals them out to the loops in turn. Call it from outside the loops.
class SocketServer {
 public:
  struct Worker {
    EventLoop* loop;
    Service service;
  };

  // Ports are accepted on `loop`. `tls` serves the URLs that ask for it.
  SocketServer(EventLoop& loop, Budget& budget, TlsContext& tls);
  ~SocketServer();

  Budget& budget() const { return budget_; }

  // Takes the port, and returns the address that it really got. Clients wait until Start.
  // Fails with ALREADY_EXISTS if the port is busy.
  Result<Url> Listen(const Url& url, Offer offer);
  void Start(const std::vector<Worker>& workers);
  // Lets calls in progress finish for up to `grace`, and returns once every connection is closed.
  // The loops must be running.
  void Shutdown(Clock::duration grace);

 private:
  class ConnectionSet;

  struct Listener {
    std::shared_ptr<Acceptor> acceptor;
    Offer offer;
    // Whose the next connection is.
    std::size_t turn = 0;
  };

  void Accept(Listener& listener);
  void Tick();

  EventLoop& loop_;
  Budget& budget_;
  TlsContext& tls_;
  Timer tick_{loop_};
  std::vector<Listener> listeners_;
  std::vector<std::unique_ptr<ConnectionSet>> sets_;
};

}  // namespace watchkv::net
