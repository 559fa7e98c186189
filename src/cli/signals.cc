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

void Signals::WaitForSignal() const {
  pollfd stop{stop_fd, POLLIN};
  while (poll(&stop, 1, -1) < 0 && errno == EINTR) {
  }
}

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
  // A terminal's hang-up does not reach a command's process group, so we must end that. Under nohup
  // it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, OnSignal);
  return Signals{stop_fd, child_fd};
}

}  // namespace watchkv::cli
