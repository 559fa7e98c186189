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
#include <csignal>
#include <optional>

namespace watchkv::cli {
namespace {

// Between SIGTERM and SIGKILL.
constexpr int kGraceMs = 2000;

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
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.front().c_str(), &actions, &attributes,
                                 ToPointers(program).data(), ToPointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + program.front());
  return pid;
}

// Gives the child's wait status, or nullopt if `stop_fd` or the timeout comes first.
std::optional<int> Wait(pid_t pid, int child_fd, int stop_fd, int timeout_ms) {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    std::array<pollfd, 2> fds{{{child_fd, POLLIN}, {stop_fd, POLLIN}}};
    if (poll(fds.data(), fds.size(), timeout_ms) == 0 || fds[1].revents != 0) return std::nullopt;
    eventfd_t signals = 0;
    eventfd_read(child_fd, &signals);
  }
  return status;
}

}  // namespace

absl::Status RunChild(const std::vector<std::string>& program,
                      const std::map<std::string, std::string>& variables, std::string_view input,
                      const Signals& signals) {
  absl::StatusOr<std::vector<std::string>> environment = Environment(variables);
  if (!environment.ok()) return environment.status();
  const absl::StatusOr<pid_t> pid = Spawn(program, *std::move(environment), input);
  if (!pid.ok()) return pid.status();

  const std::optional<int> status = Wait(*pid, signals.child_fd, signals.stop_fd, -1);
  if (!status) {
    kill(*pid, SIGTERM);
    if (!Wait(*pid, signals.child_fd, -1, kGraceMs)) kill(*pid, SIGKILL);
    return absl::CancelledError();
  }
  if (*status == 0) return absl::OkStatus();
  return absl::AbortedError(
      WIFEXITED(*status)
          ? absl::StrCat(program.front(), " exited with status ", WEXITSTATUS(*status))
          : absl::StrCat(program.front(), " was killed by signal ", WTERMSIG(*status)));
}

}  // namespace watchkv::cli
