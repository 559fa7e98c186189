#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "config/options.h"

namespace watchkv::cli {

// From the arguments and this process's environment.
absl::StatusOr<config::Options> ReadServeOptions(std::vector<std::string> arguments, bool as_etcd);

absl::Status RunServe(const config::Options& options);

}  // namespace watchkv::cli
