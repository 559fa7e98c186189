#include "cli/signals.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace watchkv::cli {
namespace {

std::atomic<int> stop_fd;
std::atomic<int> child_fd;

void OnSignal(int number) {
  const int saved = errno;
  eventfd_write(number == SIGCHLD ? child_fd : stop_fd, 1);
  errno = saved;
}

}  // namespace

void Signals::Stop() const { eventfd_write(stop_fd, 1); }

// Polling stdout for no event still reports its errors, so `watchkv watch | head -1` ends
// without waiting for another change.
void Signals::WaitForStop() const {
  std::array<pollfd, 2> fds{{{stop_fd, POLLIN}, {STDOUT_FILENO, 0}}};
  while (poll(fds.data(), fds.size(), -1) < 0 && errno == EINTR) {
  }
}

absl::StatusOr<Signals> CatchSignals() {
  stop_fd = eventfd(0, EFD_CLOEXEC);
  child_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_fd < 0 || child_fd < 0) return absl::ErrnoToStatus(errno, "cannot wait for signals");
  for (const int number : {SIGINT, SIGTERM, SIGCHLD}) std::signal(number, OnSignal);
  return Signals{stop_fd, child_fd};
}

}  // namespace watchkv::cli
