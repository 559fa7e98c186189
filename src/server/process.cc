#include "server/process.h"

#include <semaphore.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "base/log.h"

namespace watchkv::server {
namespace {

sem_t stop_requests;

}  // namespace

void PrepareProcess() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

std::uint64_t DescriptorLimit() { return sysconf(_SC_OPEN_MAX); }

void AnnounceReady() {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  if (variable == nullptr || *variable == '\0') return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string_view path = variable;
  path.copy(address.sun_path, sizeof(address.sun_path));
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  constexpr std::string_view kReady = "READY=1";
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (path.size() > sizeof(address.sun_path) ||
      sendto(sender, kReady.data(), kReady.size(), 0, reinterpret_cast<sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + path.size()) < 0) {
    LogWarning("cannot report readiness to NOTIFY_SOCKET " + Quoted(path));
  }
  close(sender);
}

void CatchStopSignals() {
  sem_init(&stop_requests, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&stop_requests); };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
}

void RequestStop() { sem_post(&stop_requests); }

void AwaitStopSignal() {
  while (sem_wait(&stop_requests) != 0) {
  }
}

}  // namespace watchkv::server
