#pragma once

#include <absl/status/status.h>

#include "server/config.h"

namespace watchkv::cli {

absl::Status RunServe(const server::Config& config);

}  // namespace watchkv::cli
