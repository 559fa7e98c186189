#include "bench/system.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace watchkv::bench {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

Descriptor OpenSocket(int level, int option) {
  Descriptor socket(CheckSystem(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;
  CheckSystem(setsockopt(socket.get(), level, option, &on, sizeof on), "setsockopt");
  return socket;
}

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

int CheckSystem(std::int64_t result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return static_cast<int>(result);
}

void CatchStopSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(number, [](int caught) { stop_signal = caught; });
  }
}

int StopSignal() { return stop_signal; }

void FailIfInterrupted() {
  if (stop_signal != 0) Fail("interrupted");
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Port::Port() : socket_(OpenSocket(SOL_SOCKET, SO_REUSEADDR)) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  CheckSystem(bind(socket(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  CheckSystem(getsockname(socket(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  number_ = ntohs(address.sin_port);
}

Descriptor Port::Connect() const {
  Descriptor socket = OpenSocket(IPPROTO_TCP, TCP_NODELAY);
  const sockaddr_in address = Loopback(number_);
  const int result =
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result < 0 && errno == ECONNREFUSED) return Descriptor(-1);
  CheckSystem(result, "connect");
  return socket;
}

}  // namespace watchkv::bench
