#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/signals.h"

namespace watchkv::cli {

// Runs `program` with no shell and waits for it. It inherits our output and our environment,
// overlaid with `variables`, where an empty one is unset. It has `input` on stdin. Fails unless it
// exits with status 0. A stop signal ends its whole process group, and gives kCancelled.
absl::Status RunChild(const std::vector<std::string>& program,
                      const std::map<std::string, std::string>& variables, std::string_view input,
                      const Signals& signals);

}  // namespace watchkv::cli
