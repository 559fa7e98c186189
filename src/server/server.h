#pragma once

#include <absl/status/status.h>

#include "server/config.h"

namespace watchkv::server {

// Serves until SIGTERM or SIGINT, then drains.
// An error's message is one line for the user.
absl::Status Run(const Config& config);

}  // namespace watchkv::server
