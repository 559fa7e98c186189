#include "cli/output.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <utility>

#include "base/text.h"

namespace watchkv::cli {
namespace {

constexpr size_t kBufferBytes = 64 << 10;

void PrintError(const std::string& escaped) {
  std::fputs(("watchkv: " + escaped + '\n').c_str(), stderr);
}

}  // namespace

absl::Status Output::Write(std::string_view text) {
  buffer_ += text;
  return buffer_.size() < kBufferBytes ? absl::OkStatus() : Flush();
}

absl::Status Output::WriteNow(std::string_view text, int stop_fd) {
  buffer_ += text;
  return Flush(stop_fd);
}

absl::Status Output::Flush(int stop_fd) {
  const std::string text = std::exchange(buffer_, {});
  // A writable pipe takes PIPE_BUF bytes without blocking; a longer write could miss the stop.
  const size_t chunk = stop_fd < 0 ? text.size() : PIPE_BUF;
  for (std::string_view rest = text; !rest.empty();) {
    std::array<pollfd, 2> fds{{{STDOUT_FILENO, POLLOUT}, {stop_fd, POLLIN}}};
    if (poll(fds.data(), fds.size(), -1) < 0) continue;
    if (fds[0].revents == 0) return absl::CancelledError();
    const ssize_t written = write(STDOUT_FILENO, rest.data(), std::min(rest.size(), chunk));
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EPIPE) {
      return absl::CancelledError();
    } else if (errno != EINTR && errno != EAGAIN) {
      return absl::DataLossError(absl::ErrnoToStatus(errno, "cannot write the output").message());
    }
  }
  return absl::OkStatus();
}

void Report(std::string_view message) { PrintError(Escape(message)); }

void ReportQuoted(std::string_view message) {
  PrintError(absl::StrReplaceAll(EscapeLines(message), {{"\n", "\\n"}, {"\t", "\\t"}}));
}

absl::Status WithServerHint(const absl::Status& status, bool or_start) {
  const auto says = [&](const char* words) { return absl::StrContains(status.message(), words); };
  const char* hint = nullptr;
  if (absl::IsUnauthenticated(status) && says("no user is given")) hint = "pass --user";
  if (absl::IsUnavailable(status) && absl::StartsWith(status.message(), "cannot connect")) {
    if (says("is not trusted by")) hint = "name its CA with --cacert";
    if (says("demands a client certificate")) hint = "pass --cert and --key";
  }
  if (or_start && absl::StartsWith(status.message(), "no server answers")) {
    hint = "start one with `watchkv serve`, or name another with --endpoints";
  }
  if (hint == nullptr) return status;
  return {status.code(), absl::StrCat(status.message(), "; ", hint)};
}

std::string Reason(const absl::Status& status) {
  return std::string(
      absl::StripPrefix(absl::StripPrefix(status.message(), "watchkv: "), "etcdserver: "));
}

}  // namespace watchkv::cli
