#include "bench/floor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <thread>

namespace watchkv::bench {
namespace {

using Payload = std::array<char, 256>;

Histogram Repeat(const std::function<void()>& step) {
  Histogram times;
  const auto end = Clock::now() + std::chrono::milliseconds(300);
  for (auto start = Clock::now(); start < end; start = Clock::now()) {
    step();
    times.Add(Clock::now() - start);
  }
  return times;
}

bool Send(const Descriptor& socket, const Payload& payload) {
  return send(socket.get(), payload.data(), payload.size(), MSG_NOSIGNAL) == std::ssize(payload);
}

bool Receive(const Descriptor& socket, Payload& payload) {
  return recv(socket.get(), payload.data(), payload.size(), MSG_WAITALL) == std::ssize(payload);
}

}  // namespace

Histogram TimeSyncedAppends(const std::filesystem::path& scratch) {
  const ScratchFolder folder(scratch);
  const auto path = folder.path() / "appends";
  const Descriptor file(
      CheckSystem(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), path.c_str()));
  const Payload payload{};
  return Repeat([&] {
    CheckSystem(write(file.get(), payload.data(), payload.size()), "append");
    CheckSystem(fdatasync(file.get()), "fdatasync");
  });
}

Histogram TimeLoopbackRoundTrips() {
  const Port port;
  CheckSystem(listen(port.socket(), 1), "listen");
  // Declared first so that it is joined last, after closing the client has ended its loop.
  std::jthread echo;
  const Descriptor client = port.Connect();
  Descriptor accepted(CheckSystem(accept(port.socket(), nullptr, nullptr), "accept"));
  echo = std::jthread([server = std::move(accepted)] {
    Payload payload;
    while (Receive(server, payload) && Send(server, payload)) continue;
  });
  Payload payload{};
  return Repeat([&] {
    if (!Send(client, payload) || !Receive(client, payload)) Fail("a loopback round trip failed");
  });
}

}  // namespace watchkv::bench
