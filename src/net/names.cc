#include "net/names.h"

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "net/acceptor.h"
#include "net/io.h"

namespace watchkv::net {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;
using Found = tcp::resolver::results_type;

struct Attempt : std::enable_shared_from_this<Attempt> {
  explicit Attempt(EventLoop& loop) : resolver(loop.io().context), socket(loop.io().context) {}

  void Resolve(const Url& url) {
    resolver.async_resolve(url.host, std::to_string(url.port), tcp::resolver::numeric_service,
                           [weak = weak_from_this()](const error_code& error, const Found& found) {
                             const auto self = weak.lock();
                             if (!self) return;
                             if (error) return self->done(absl::UnavailableError(error.message()));
                             for (const auto& entry : found)
                               self->addresses.emplace_back(entry.endpoint());
                             std::ranges::reverse(self->addresses);
                             self->TryNext();
                           });
  }

  void TryNext() {
    const Socket::endpoint_type address = addresses.back();
    addresses.pop_back();
    socket.async_connect(address, [weak = weak_from_this(), address](const error_code& error) {
      const auto self = weak.lock();
      if (!self) return;
      if (!error) {
        if (address.protocol().family() != AF_UNIX) TuneSocket(self->socket);
        return self->done(std::move(self->socket));
      }
      if (self->addresses.empty()) return self->done(absl::UnavailableError(error.message()));
      error_code ignored;
      std::ignore = self->socket.close(ignored);
      self->TryNext();
    });
  }

  tcp::resolver resolver;
  Socket socket;
  // Yet to be tried, the next one last.
  std::vector<Socket::endpoint_type> addresses;
  absl::AnyInvocable<void(Result<Socket>)> done;
};

struct Inquiry : std::enable_shared_from_this<Inquiry> {
  explicit Inquiry(EventLoop& loop) : resolver(loop.io().context) {}

  void AskForward(std::size_t next) {
    while (next < names.size() && names[next].starts_with("*.")) ++next;
    if (next == names.size()) return AskReverse();
    resolver.async_resolve(
        names[next], "", tcp::resolver::flags(),
        [this, self = shared_from_this(), next](const error_code&, const Found& found) {
          for (const auto& entry : found) {
            if (entry.endpoint().address() == address) return done(true);
          }
          AskForward(next + 1);
        });
  }

  void AskReverse() {
    resolver.async_resolve(tcp::endpoint(address, 0), [this, self = shared_from_this()](
                                                          const error_code&, const Found& found) {
      const std::string own = found.empty() ? "" : found.begin()->host_name();
      done(!IsIpAddress(own) && std::ranges::any_of(names, [&own](std::string_view name) {
        return name.starts_with("*.") ? own.ends_with(name.substr(1)) : !own.empty() && own == name;
      }));
    });
  }

  tcp::resolver resolver;
  boost::asio::ip::address address;
  std::vector<std::string> names;
  absl::AnyInvocable<void(bool)> done;
};

}  // namespace

std::shared_ptr<void> ConnectTo(EventLoop& loop, const Url& url,
                                absl::AnyInvocable<void(Result<Socket>)> done) {
  auto attempt = std::make_shared<Attempt>(loop);
  attempt->done = std::move(done);
  if (url.socket_path.size() >= sizeof(sockaddr_un::sun_path)) {
    attempt->done(Invalid("a socket's path may have at most 107 bytes"));
  } else if (!url.socket_path.empty()) {
    attempt->addresses.emplace_back(boost::asio::local::stream_protocol::endpoint(url.socket_path));
  } else if (IsIpAddress(url.host)) {
    // Look-ups share one thread, and this need not wait behind a slow one.
    attempt->addresses.emplace_back(
        tcp::endpoint(boost::asio::ip::make_address(url.host), url.port));
  } else {
    attempt->Resolve(url);
  }
  if (!attempt->addresses.empty()) attempt->TryNext();
  return attempt;
}

void IsKnownAs(EventLoop& loop, const std::string& address, std::vector<std::string> names,
               absl::AnyInvocable<void(bool)> done) {
  if (names.empty()) return done(false);
  const auto inquiry = std::make_shared<Inquiry>(loop);
  inquiry->address = boost::asio::ip::make_address(address);
  inquiry->names = std::move(names);
  inquiry->done = std::move(done);
  inquiry->AskForward(0);
}

}  // namespace watchkv::net
