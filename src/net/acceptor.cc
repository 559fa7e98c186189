#include "net/acceptor.h"

#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <cstring>

#include "base/log.h"
#include "net/io.h"
#include "net/socket_file.h"

namespace watchkv::net {

using boost::asio::ip::tcp;

Result<std::shared_ptr<Acceptor>> Acceptor::Open(EventLoop& loop, const Url& url) {
  const auto refuse = [&url](std::string_view why,
                             absl::StatusCode code = absl::StatusCode::kUnavailable) {
    return absl::Status(code, fmt::format("cannot listen on {}: {}", url.ToString(), why));
  };
  Socket::endpoint_type address;
  if (url.socket_path.empty()) {
    boost::system::error_code error;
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
    return std::make_shared<Acceptor>(loop, url, address);
  } catch (const boost::system::system_error& failure) {
    if (failure.code() != boost::asio::error::address_in_use) {
      return refuse(failure.code().message());
    }
    return refuse("address already in use", absl::StatusCode::kAlreadyExists);
  }
}

Acceptor::Acceptor(EventLoop& loop, Url url, const Socket::endpoint_type& address)
    : url_(std::move(url)),
      acceptor_(loop.io().context, address, /*reuse_addr=*/true),
      retry_(loop) {
  if (!url_.socket_path.empty()) return;
  const Socket::endpoint_type bound = acceptor_.local_endpoint();
  tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), bound.data(), bound.size());
  url_.port = endpoint.port();
}

void Acceptor::Start(absl::AnyInvocable<EventLoop&()> choose_loop,
                     absl::AnyInvocable<void(Socket)> on_socket) {
  choose_loop_ = std::move(choose_loop);
  on_socket_ = std::move(on_socket);
  Accept();
}

void Acceptor::Accept() {
  if (!acceptor_.is_open()) return;
  acceptor_.async_accept(
      choose_loop_().io().context,
      [this, self = shared_from_this()](const boost::system::error_code& error, Socket socket) {
        if (!acceptor_.is_open()) return;
        if (error) {
          if (!std::exchange(failing_, true)) {
            LogWarning("cannot accept connections: " + error.message());
          }
          // Usually out of file descriptors, where trying again at once would only spin.
          return retry_.Start(std::chrono::milliseconds(50), [this] { Accept(); });
        }
        failing_ = false;
        if (url_.socket_path.empty()) TuneSocket(socket);
        on_socket_(std::move(socket));
        Accept();
      });
}

void Acceptor::Close() {
  // Once this has stopped listening, the path may be a successor's.
  if (!acceptor_.is_open()) return;
  retry_.Cancel();
  if (!url_.socket_path.empty()) unlink(url_.socket_path.c_str());
  boost::system::error_code ignored;
  std::ignore = acceptor_.close(ignored);
}

void TuneSocket(Socket& socket) {
  boost::system::error_code peer_is_gone;  // The first read will say so too.
  std::ignore = socket.set_option(tcp::no_delay(true), peer_is_gone);
  std::ignore = socket.set_option(tcp::socket::keep_alive(true), peer_is_gone);
}

}  // namespace watchkv::net
