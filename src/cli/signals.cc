#include "cli/signals.h"

#include <sys/eventfd.h>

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

absl::StatusOr<Signals> CatchSignals() {
  stop_fd = eventfd(0, EFD_CLOEXEC);
  child_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_fd < 0 || child_fd < 0) return absl::ErrnoToStatus(errno, "cannot wait for signals");
  for (const int number : {SIGINT, SIGTERM, SIGCHLD}) std::signal(number, OnSignal);
  return Signals{stop_fd, child_fd};
}

}  // namespace watchkv::cli
