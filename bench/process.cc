#include "bench/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <thread>

#include "bench/system.h"

namespace watchkv::bench {

Process::Process(std::vector<std::string> command, const std::filesystem::path& output) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const Descriptor log(CheckSystem(
      open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), output.c_str()));

  pid_ = CheckSystem(fork(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Out of the terminal's group, or Ctrl-C would look like a server that failed.
  setpgid(0, 0);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  char* environment[] = {nullptr};
  execve(arguments[0], arguments.data(), environment);
  std::perror(arguments[0]);
  _exit(127);
}

Process::~Process() { Kill(); }

void Process::Kill() {
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, &status_.emplace(), 0);
}

std::optional<int> Process::Ended() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_;
}

int Process::Wait() {
  const auto deadline = Clock::now() + std::chrono::minutes(1);
  while (!Ended()) {
    FailIfInterrupted();
    if (Clock::now() > deadline) Fail("process {} did not end within a minute", pid_);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return *status_;
}

void Process::Stop() {
  if (!Ended()) kill(pid_, SIGTERM);
  const int status = Wait();
  // etcd raises the signal again once it has shut down.
  if (status != 0 && status != SIGTERM) Fail("SIGTERM ended the server with status {:#x}", status);
}

double Process::CpuSeconds() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    Fail("cannot read the CPU time of process {}", pid_);
  }
  return Seconds(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

double Process::StatusBytes(std::string_view field) const {
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024;
  }
  Fail("cannot read the memory of process {}", pid_);
}

ScratchFolder::ScratchFolder(const std::filesystem::path& parent) {
  std::string name = parent / "bench-XXXXXX";
  CheckSystem(mkdtemp(name.data()) == nullptr ? -1 : 0, name.c_str());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code error;
  std::filesystem::remove_all(path_, error);
  if (error) std::fprintf(stderr, "cannot remove %s: %s\n", path_.c_str(), error.message().c_str());
}

}  // namespace watchkv::bench
