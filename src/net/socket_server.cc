#include "net/socket_server.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <cstring>
#include <future>

#include "base/log.h"
#include "net/connection.h"
#include "net/io.h"
#include "net/socket_file.h"

namespace watchkv::net {

using boost::asio::generic::stream_protocol;
using boost::asio::ip::tcp;
using boost::system::error_code;

// The connections of one loop.
class SocketServer::ConnectionSet {
 public:
  explicit ConnectionSet(const Worker& worker) : worker_(worker), grace_(*worker.loop) {}

  EventLoop& loop() const { return *worker_.loop; }

  void Adopt(Socket socket, Offer offer, bool unix_socket) {
    Service service = worker_.service;
    service.offer = offer;
    service.unix_socket = unix_socket;
    const auto connection = std::make_shared<Connection>(loop(), std::move(socket), service);
    connections_.insert(connection);
    connection->Start([this, closed = connection.get()] {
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

class SocketServer::Listener {
 public:
  // Throws boost::system::system_error if the port cannot be had.
  Listener(SocketServer& server, const stream_protocol::endpoint& address, Offer offer,
           std::string socket_path)
      : server_(server),
        offer_(offer),
        socket_path_(std::move(socket_path)),
        acceptor_(server.loop_.io().context, address, /*reuse_addr=*/true),
        retry_(server.loop_) {}

  ~Listener() { RemoveSocketFile(); }

  std::uint16_t port() const {
    const stream_protocol::endpoint bound = acceptor_.local_endpoint();
    tcp::endpoint address;
    std::memcpy(address.data(), bound.data(), bound.size());
    return address.port();
  }

  void Accept() {
    ConnectionSet& set = *server_.sets_[server_.next_set_++ % server_.sets_.size()];
    acceptor_.async_accept(set.loop().io().context,
                           [this, &set](const error_code& error, Socket socket) {
                             if (!acceptor_.is_open()) return;
                             if (error) return RetryLater(error);
                             failing_ = false;
                             HandOver(std::move(socket), set);
                             Accept();
                           });
  }

  void Close() {
    retry_.Cancel();
    RemoveSocketFile();
    acceptor_.close();
  }

 private:
  // Once this has stopped listening, the path may be a successor's.
  void RemoveSocketFile() {
    if (acceptor_.is_open() && !socket_path_.empty()) unlink(socket_path_.c_str());
  }

  void HandOver(Socket socket, ConnectionSet& set) {
    if (socket_path_.empty()) {
      error_code peer_is_gone;  // The first read will say so too.
      std::ignore = socket.set_option(tcp::no_delay(true), peer_is_gone);
      std::ignore = socket.set_option(tcp::socket::keep_alive(true), peer_is_gone);
    }
    set.loop().Post([this, &set, socket = std::move(socket)]() mutable {
      set.Adopt(std::move(socket), offer_, !socket_path_.empty());
    });
  }

  // Usually out of file descriptors, where trying again at once would only spin.
  void RetryLater(const error_code& error) {
    if (!std::exchange(failing_, true)) LogWarning("cannot accept connections: " + error.message());
    retry_.Start(std::chrono::milliseconds(50), [this] { Accept(); });
  }

  SocketServer& server_;
  const Offer offer_;
  // Empty for TCP.
  const std::string socket_path_;
  boost::asio::basic_socket_acceptor<stream_protocol> acceptor_;
  Timer retry_;
  bool failing_ = false;
};

SocketServer::SocketServer(EventLoop& loop) : loop_(loop) {}

SocketServer::~SocketServer() = default;

Result<Url> SocketServer::Listen(const Url& url, Offer offer) {
  const auto refuse = [&url](std::string_view why,
                             absl::StatusCode code = absl::StatusCode::kUnavailable) {
    return absl::Status(code, fmt::format("cannot listen on {}: {}", url.ToString(), why));
  };
  stream_protocol::endpoint address;
  if (url.socket_path.empty()) {
    error_code error;
    const auto ip =
        boost::asio::ip::make_address(url.host == "localhost" ? "127.0.0.1" : url.host, error);
    if (error) return refuse("the host must be an IP address or localhost");
    address = tcp::endpoint(ip, url.port);
  } else {
    const absl::Status cleared = ClearSocketPath(url.socket_path);
    if (!cleared.ok()) return refuse(std::string(cleared.message()));
    address = boost::asio::local::stream_protocol::endpoint(url.socket_path);
  }
  try {
    listeners_.push_back(std::make_unique<Listener>(*this, address, offer, url.socket_path));
  } catch (const boost::system::system_error& failure) {
    if (failure.code() != boost::asio::error::address_in_use) {
      return refuse(failure.code().message());
    }
    return refuse("address already in use", absl::StatusCode::kAlreadyExists);
  }
  return url.socket_path.empty() ? Url{url.host, listeners_.back()->port()} : url;
}

void SocketServer::Start(const std::vector<Worker>& workers) {
  for (const Worker& worker : workers) sets_.push_back(std::make_unique<ConnectionSet>(worker));
  loop_.Post([this] {
    for (const auto& listener : listeners_) listener->Accept();
  });
}

void SocketServer::Shutdown(Clock::duration grace) {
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
