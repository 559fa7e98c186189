#include "net/tcp_server.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <future>

#include "base/log.h"
#include "net/connection.h"
#include "net/io.h"

namespace watchkv::net {

using boost::asio::ip::tcp;
using boost::system::error_code;

// The connections of one loop.
class TcpServer::ConnectionSet {
 public:
  explicit ConnectionSet(const Worker& worker) : worker_(worker), grace_(*worker.loop) {}

  EventLoop& loop() const { return *worker_.loop; }

  void Adopt(tcp::socket socket) {
    const auto connection = std::make_shared<Connection>(loop(), std::move(socket));
    connections_.insert(connection);
    connection->Start(*worker_.router, [this, closed = connection.get()] {
      connections_.erase(closed);
      ReportIfDrained();
    });
  }

  void Drain(Clock::duration grace, std::promise<void> drained) {
    drained_ = std::move(drained);
    for (const auto& connection : connections_) connection->Drain();
    grace_.Start(grace, [this] {
      for (const auto& connection : std::exchange(connections_, {})) connection->Close();
    });
    ReportIfDrained();
  }

 private:
  void ReportIfDrained() {
    if (!drained_ || !connections_.empty()) return;
    grace_.Cancel();
    std::exchange(drained_, std::nullopt)->set_value();
  }

  Worker worker_;
  absl::flat_hash_set<std::shared_ptr<Connection>> connections_;
  Timer grace_;
  std::optional<std::promise<void>> drained_;
};

class TcpServer::Listener {
 public:
  // Throws boost::system::system_error if the port cannot be had.
  Listener(TcpServer& server, const tcp::endpoint& address)
      : server_(server),
        acceptor_(server.loop_.io().context, address, /*reuse_addr=*/true),
        retry_(server.loop_) {}

  std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void Accept() {
    ConnectionSet& set = *server_.sets_[server_.next_set_++ % server_.sets_.size()];
    acceptor_.async_accept(set.loop().io().context,
                           [this, &set](const error_code& error, tcp::socket socket) {
                             if (!acceptor_.is_open()) return;
                             if (error) return RetryLater(error);
                             failing_ = false;
                             HandOver(std::move(socket), set);
                             Accept();
                           });
  }

  void Close() {
    retry_.Cancel();
    acceptor_.close();
  }

 private:
  static void HandOver(tcp::socket socket, ConnectionSet& set) {
    error_code peer_is_gone;  // The first read will say so too.
    std::ignore = socket.set_option(tcp::no_delay(true), peer_is_gone);
    std::ignore = socket.set_option(tcp::socket::keep_alive(true), peer_is_gone);
    set.loop().Post([&set, socket = std::move(socket)]() mutable { set.Adopt(std::move(socket)); });
  }

  // Usually out of file descriptors, where trying again at once would only spin.
  void RetryLater(const error_code& error) {
    if (!std::exchange(failing_, true)) LogWarning("cannot accept connections: " + error.message());
    retry_.Start(std::chrono::milliseconds(50), [this] { Accept(); });
  }

  TcpServer& server_;
  tcp::acceptor acceptor_;
  Timer retry_;
  bool failing_ = false;
};

TcpServer::TcpServer(EventLoop& loop) : loop_(loop) {}

TcpServer::~TcpServer() = default;

Result<Url> TcpServer::Listen(const Url& url) {
  const auto refuse = [&url](std::string_view why) {
    return absl::UnavailableError(fmt::format("cannot listen on {}: {}", url.ToString(), why));
  };
  error_code error;
  const auto address =
      boost::asio::ip::make_address(url.host == "localhost" ? "127.0.0.1" : url.host, error);
  if (error) return refuse("the host must be an IP address or localhost");
  try {
    listeners_.push_back(std::make_unique<Listener>(*this, tcp::endpoint(address, url.port)));
  } catch (const boost::system::system_error& failure) {
    if (failure.code() != boost::asio::error::address_in_use) {
      return refuse(failure.code().message());
    }
    return refuse("address already in use; stop what has the port, or set --listen-client-urls");
  }
  return Url{url.host, listeners_.back()->port()};
}

void TcpServer::Start(const std::vector<Worker>& workers) {
  for (const Worker& worker : workers) sets_.push_back(std::make_unique<ConnectionSet>(worker));
  loop_.Post([this] {
    for (const auto& listener : listeners_) listener->Accept();
  });
}

void TcpServer::Shutdown(Clock::duration grace) {
  std::vector<std::promise<void>> promises(sets_.size());
  std::vector<std::future<void>> drained;
  drained.reserve(promises.size());
  for (auto& promise : promises) drained.push_back(promise.get_future());
  // Going through the accepting loop puts each drain behind the last socket handed over.
  loop_.Post([this, grace, promises = std::move(promises)]() mutable {
    for (const auto& listener : listeners_) listener->Close();
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      sets_[i]->loop().Post([&set = *sets_[i], grace, done = std::move(promises[i])]() mutable {
        set.Drain(grace, std::move(done));
      });
    }
  });
  for (const auto& future : drained) future.wait();
}

}  // namespace watchkv::net
