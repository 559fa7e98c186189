#include "cli/serve.h"

#include "server/server.h"

namespace watchkv::cli {

absl::Status RunServe(const server::Config& config) { return server::Run(config); }

}  // namespace watchkv::cli
