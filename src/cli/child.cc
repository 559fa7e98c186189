#include "cli/child.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

namespace watchkv::cli {
namespace {

// Between SIGTERM and SIGKILL.
constexpr auto kGrace = std::chrono::seconds(2);
constexpr auto kGracePoll = std::chrono::milliseconds(10);

std::vector<char*> ToPointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<std::vector<std::string>> Environment(
    const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) {
    std::string entry = *each;
    if (!variables.contains(entry.substr(0, entry.find('=')))) entries.push_back(std::move(entry));
  }
  for (const auto& [name, value] : variables) {
    if (value.find('\0') != value.npos) {
      return absl::InvalidArgumentError(absl::StrCat("not run: ", name, " cannot hold a NUL byte"));
    }
    if (!value.empty()) entries.push_back(absl::StrCat(name, "=", value));
  }
  return entries;
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string> program, std::vector<std::string> environment,
                            std::string_view input) {
  // A file in memory, not a pipe: a child that never reads it holds nobody up.
  const int input_fd = memfd_create("watchkv-value", MFD_CLOEXEC);
  if (input_fd < 0) return absl::ErrnoToStatus(errno, "cannot pass the value");
  const absl::Cleanup close_input = [input_fd] { close(input_fd); };
  if (pwrite(input_fd, input.data(), input.size(), 0) != std::ssize(input)) {
    return absl::ResourceExhaustedError("cannot pass the value: no room for it");
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
  // We ignore SIGPIPE, and a child would inherit that.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.front().c_str(), &actions, &attributes,
                                 ToPointers(program).data(), ToPointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + program.front());
  return pid;
}

// Gives the child's wait status, or nullopt if a stop comes first.
std::optional<int> Wait(pid_t pid, const Signals& signals) {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    std::array<pollfd, 2> fds{{{signals.child_fd, POLLIN}, {signals.stop_fd, POLLIN}}};
    poll(fds.data(), fds.size(), -1);
    if (fds[1].revents != 0) return std::nullopt;
    eventfd_t count = 0;
    eventfd_read(signals.child_fd, &count);
  }
  return status;
}

// The leader's children may outlive it, and no signal tells of their end.
void EndGroup(pid_t leader) {
  kill(-leader, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kGrace;
  while (std::chrono::steady_clock::now() < deadline) {
    waitpid(leader, nullptr, WNOHANG);
    if (kill(-leader, 0) != 0) return;
    std::this_thread::sleep_for(kGracePoll);
  }
  kill(-leader, SIGKILL);
}

}  // namespace

absl::Status RunChild(const std::vector<std::string>& program,
                      const std::map<std::string, std::string>& variables, std::string_view input,
                      const Signals& signals) {
  absl::StatusOr<std::vector<std::string>> environment = Environment(variables);
  if (!environment.ok()) return environment.status();
  const absl::StatusOr<pid_t> pid = Spawn(program, *std::move(environment), input);
  if (!pid.ok()) return pid.status();

  const std::optional<int> status = Wait(*pid, signals);
  if (!status) {
    EndGroup(*pid);
    return absl::CancelledError();
  }
  if (*status == 0) return absl::OkStatus();
  return absl::AbortedError(
      WIFEXITED(*status)
          ? absl::StrCat(program.front(), " exited with status ", WEXITSTATUS(*status))
          : absl::StrCat(program.front(), " was killed by signal ", WTERMSIG(*status)));
}

}  // namespace watchkv::cli
