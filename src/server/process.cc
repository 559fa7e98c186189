#include "server/process.h"

#include <semaphore.h>
#include <sys/resource.h>

#include <csignal>
#include <initializer_list>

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

void CatchStopSignals() {
  sem_init(&stop_requests, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&stop_requests); };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
}

void AwaitStopSignal() {
  while (sem_wait(&stop_requests) != 0) {
  }
}

}  // namespace watchkv::server
