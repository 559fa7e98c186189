#include "cli/serve.h"

#include <unistd.h>

#include "base/log.h"
#include "cli/output.h"
#include "config/help.h"
#include "server/server.h"

namespace watchkv::cli {

absl::StatusOr<config::Options> ReadServeOptions(std::vector<std::string> arguments, bool as_etcd) {
  config::Launch launch{.arguments = std::move(arguments), .as_etcd = as_etcd};
  for (char** entry = environ; *entry != nullptr; ++entry) launch.environment.emplace_back(*entry);
  return config::ReadOptions(launch);
}

absl::Status RunServe(const config::Options& options) {
  if (options.action != config::Options::kServe) {
    const bool help = options.action == config::Options::kShowHelp;
    const absl::Status shown =
        Output().WriteNow(help ? config::Help() : config::VersionAsEtcd(), -1);
    return absl::IsCancelled(shown) ? absl::OkStatus() : shown;
  }
  WATCHKV_RETURN_IF_ERROR(ConfigureLog(options.log));
  for (const std::string& warning : options.warnings) LogWarning(warning);
  absl::Status status = server::Run(options.server);
  // The caller reports it on stderr.
  if (!status.ok() && !options.log.to_stderr) LogError(Reason(status));
  return status;
}

}  // namespace watchkv::cli
