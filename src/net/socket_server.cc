#include "net/socket_server.h"

#include <absl/container/flat_hash_set.h>

#include <future>

#include "base/log.h"
#include "net/acceptor.h"
#include "net/client_connection.h"
#include "net/limits.h"

namespace watchkv::net {

// The connections of one loop.
class SocketServer::ConnectionSet {
 public:
  ConnectionSet(Worker worker, Budget& budget) : worker_(std::move(worker)), budget_(budget) {}

  EventLoop& loop() const { return *worker_.loop; }

  // `tls` is null for plain text.
  void Adopt(Socket socket, Offer offer, bool unix_socket, TlsContext* tls) {
    Result<std::unique_ptr<TlsStream>> stream = std::unique_ptr<TlsStream>();
    if (tls) stream = tls->Accept();
    if (!stream.ok()) return LogError(std::string(stream.status().message()));
    Service service = worker_.service;
    service.offer = offer;
    service.unix_socket = unix_socket;
    const auto connection = std::make_shared<ClientConnection>(loop(), std::move(service));
    connections_.insert(connection);
    connection->Start(std::move(socket), *std::move(stream), budget_,
                      [this, closed = connection.get()] {
                        connections_.erase(closed);
                        refused_.erase(closed);
                        ReportIfDrained();
                      });
    if (connection->refused()) refused_.insert(connection.get());
    if (refused_.size() > kMaxRefusedConnections) connection->Close();
    if (!sweep_.running()) SweepLater();
  }

  void Drain(Clock::duration grace, std::promise<void> drained) {
    drained_ = std::move(drained);
    sweep_.Cancel();
    for (const auto& connection : connections_) connection->Drain();
    grace_.Start(grace, [this] {
      // Each leaves the set, at once or when it has wound down.
      const auto remaining = connections_;
      for (const auto& connection : remaining) connection->Close();
    });
    ReportIfDrained();
  }

 private:
  // One timer for all, so that a request costs none.
  void SweepLater() {
    sweep_.Start(budget_.limits().request_patience / kSweepsOfPatience, [this] {
      for (const auto& connection : connections_) connection->Sweep();
      if (!connections_.empty()) SweepLater();
    });
  }

  void ReportIfDrained() {
    if (!drained_ || !connections_.empty()) return;
    grace_.Cancel();
    std::exchange(drained_, std::nullopt)->set_value();
  }

  const Worker worker_;
  Budget& budget_;
  absl::flat_hash_set<std::shared_ptr<ClientConnection>> connections_;
  absl::flat_hash_set<const ClientConnection*> refused_;
  Timer sweep_{loop()};
  Timer grace_{loop()};
  std::optional<std::promise<void>> drained_;
};

SocketServer::SocketServer(EventLoop& loop, Budget& budget, TlsContext& tls)
    : loop_(loop), budget_(budget), tls_(tls) {}

SocketServer::~SocketServer() {
  for (const Listener& listener : listeners_) listener.acceptor->Close();
}

Result<Url> SocketServer::Listen(const Url& url, Offer offer) {
  WATCHKV_ASSIGN_OR_RETURN(const auto acceptor, Acceptor::Open(loop_, url));
  listeners_.push_back({acceptor, offer});
  return acceptor->url();
}

void SocketServer::Start(const std::vector<Worker>& workers) {
  for (const Worker& worker : workers) {
    sets_.push_back(std::make_unique<ConnectionSet>(worker, budget_));
  }
  loop_.Post([this] {
    for (Listener& listener : listeners_) Accept(listener);
    Tick();
  });
}

void SocketServer::Accept(Listener& listener) {
  const auto hand_over = [this, &listener](Socket socket) {
    ConnectionSet& set = *sets_[listener.turn];
    listener.turn = (listener.turn + 1) % sets_.size();
    set.loop().Post([this, &listener, &set, socket = std::move(socket)]() mutable {
      const Url& url = listener.acceptor->url();
      set.Adopt(std::move(socket), listener.offer, !url.socket_path.empty(),
                url.tls ? &tls_ : nullptr);
    });
  };
  listener.acceptor->Start(
      [this, &listener]() -> EventLoop& { return sets_[listener.turn]->loop(); }, hand_over);
}

void SocketServer::Tick() {
  budget_.Tick();
  tick_.Start(budget_.limits().stall_patience / 10, [this] { Tick(); });
}

void SocketServer::Shutdown(Clock::duration grace) {
  std::vector<std::promise<void>> promises(sets_.size());
  std::vector<std::future<void>> drained;
  drained.reserve(promises.size());
  for (auto& promise : promises) drained.push_back(promise.get_future());
  // Going through the accepting loop puts each drain behind the last socket handed over.
  loop_.Post([this, grace, promises = std::move(promises)]() mutable {
    tick_.Cancel();
    for (const Listener& listener : listeners_) listener.acceptor->Close();
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      sets_[i]->loop().Post([&set = *sets_[i], grace, done = std::move(promises[i])]() mutable {
        set.Drain(grace, std::move(done));
      });
    }
  });
  for (const auto& future : drained) future.wait();
}

}  // namespace watchkv::net
