#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/serve.h"

namespace watchkv::cli {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kUsage = 2, kOutcomeUnknown = 3 };

ExitStatus Exit(const absl::Status& status, ExitStatus on_error) {
  if (status.ok()) return kSuccess;
  Report(Reason(status));
  return on_error;
}

ExitStatus RunClient(const ClientCommand& command, const Invocation& invocation) {
  // With stdout closed, a socket would get its number, and our output.
  if (fcntl(STDOUT_FILENO, F_GETFD) < 0) {
    return Exit(absl::FailedPreconditionError("standard output is closed"), kFailure);
  }
  std::signal(SIGPIPE, SIG_IGN);
  const absl::StatusOr<Client> client = Client::Create(
      {.endpoints = absl::StrSplit(invocation.endpoints, ','), .timeout = invocation.timeout});
  if (!client.ok()) return Exit(client.status(), kUsage);
  if (const absl::Status status = client->Connect(); !status.ok()) {
    Report(absl::StrCat(status.message(),
                        "; start one with `watchkv serve`, or name another with --endpoints"));
    return kFailure;
  }

  Output out;
  const Context context{client->WithHold(invocation.hold), invocation.endpoints, invocation.json,
                        out};
  absl::Status status = std::visit([&](const auto& each) { return Run(each, context); }, command);
  const bool outcome_unknown = absl::IsUnknown(status);
  status.Update(out.Flush());
  if (absl::IsCancelled(status)) return kSuccess;
  return Exit(status, outcome_unknown ? kOutcomeUnknown : kFailure);
}

ExitStatus Serve(std::vector<std::string> arguments, bool as_etcd) {
  const absl::StatusOr<config::Options> options = ReadServeOptions(std::move(arguments), as_etcd);
  if (!options.ok()) return Exit(options.status(), kUsage);
  return Exit(RunServe(*options), kFailure);
}

ExitStatus Main(std::string_view program, std::vector<std::string> arguments) {
  if (program == "etcd" || program.ends_with("/etcd")) {
    return Serve(std::move(arguments), /*as_etcd=*/true);
  }
  if (!arguments.empty() && arguments.front() == "serve") {
    return Serve({arguments.begin() + 1, arguments.end()}, /*as_etcd=*/false);
  }
  const absl::StatusOr<Invocation> invocation = ParseArguments(std::move(arguments));
  if (!invocation.ok()) return Exit(invocation.status(), kUsage);
  if (const auto* help = std::get_if<Help>(&invocation->command)) {
    return Exit(Output().WriteNow(help->text, -1), kFailure);
  }
  if (const auto* command = std::get_if<AdminCommand>(&invocation->command)) {
    return Exit(RunAdmin(*command, *invocation), kFailure);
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
