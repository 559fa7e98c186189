#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <exception>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/serve.h"

namespace watchkv::cli {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kUsage = 2, kOutcomeUnknown = 3 };

ExitStatus Exit(const absl::Status& status, ExitStatus on_error,
                void (*report)(std::string_view) = Report) {
  if (status.ok()) return kSuccess;
  report(Reason(status));
  return on_error;
}

// A socket or a file would get the number of a closed standard stream, and with it our input or
// output. So /dev/null takes it, write-only, so that reading a closed stdin still fails.
absl::Status FillClosedStreams(bool needs_output) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    if (stream == STDOUT_FILENO && needs_output) {
      return absl::FailedPreconditionError("standard output is closed");
    }
    if (open("/dev/null", O_WRONLY) < 0) return absl::ErrnoToStatus(errno, "cannot open /dev/null");
  }
  return absl::OkStatus();
}

ExitStatus RunClient(const ClientCommand& command, const Invocation& invocation) {
  std::signal(SIGPIPE, SIG_IGN);
  const absl::StatusOr<Client> client = Client::Create(invocation.client);
  if (!client.ok()) return Exit(client.status(), kUsage);
  // `status` has a line for each endpoint, also for one that does not answer.
  if (!std::holds_alternative<StatusCommand>(command)) {
    const absl::Status status = client->Connect();
    if (!status.ok()) return Exit(WithServerHint(status), kFailure);
  }

  Output out;
  const Context context{client->WithHold(invocation.hold), AccessVariables(invocation.client),
                        invocation.json, out};
  absl::Status status = std::visit([&](const auto& each) { return Run(each, context); }, command);
  const bool outcome_unknown = absl::IsUnknown(status);
  status.Update(out.Flush());
  if (absl::IsCancelled(status)) return kSuccess;
  return Exit(WithServerHint(status, /*or_start=*/false),
              outcome_unknown ? kOutcomeUnknown : kFailure);
}

ExitStatus Serve(std::vector<std::string> arguments, bool as_etcd) {
  const absl::StatusOr<config::Options> options = ReadServeOptions(std::move(arguments), as_etcd);
  if (!options.ok()) return Exit(options.status(), kUsage, ReportQuoted);
  return Exit(RunServe(*options), kFailure, ReportQuoted);
}

ExitStatus Main(std::string_view program, std::vector<std::string> arguments) {
  const bool as_etcd = program == "etcd" || program.ends_with("/etcd");
  if (!as_etcd && !arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.insert(std::ranges::find(arguments, "--"), "--help");
  }
  const bool serves = as_etcd || (!arguments.empty() && arguments.front() == "serve");
  if (const absl::Status status = FillClosedStreams(/*needs_output=*/!serves); !status.ok()) {
    return Exit(status, kFailure);
  }
  if (serves) return Serve({arguments.begin() + (as_etcd ? 0 : 1), arguments.end()}, as_etcd);
  SilenceGrpc();
  const absl::StatusOr<Invocation> invocation = ParseArguments(std::move(arguments));
  if (!invocation.ok()) return Exit(invocation.status(), kUsage);
  if (const auto* help = std::get_if<Help>(&invocation->command)) {
    return Exit(Output().WriteNow(help->text, -1), kFailure);
  }
  if (const auto* command = std::get_if<AdminCommand>(&invocation->command)) {
    return Exit(RunAdmin(*command, *invocation), kFailure, ReportQuoted);
  }
  return RunClient(std::get<ClientCommand>(invocation->command), *invocation);
}

}  // namespace
}  // namespace watchkv::cli

int main(int argc, char** argv) try {
  return watchkv::cli::Main(argv[0], {argv + 1, argv + argc});
} catch (const std::exception& error) {
  watchkv::cli::Report(error.what());
  return watchkv::cli::kFailure;
}
