#pragma once

#include <absl/status/status.h>

#include <string>

namespace watchkv::net {

// Removes a Unix socket that a dead server left behind. Fails if anything else is at the path.
absl::Status ClearSocketPath(const std::string& path);

}  // namespace watchkv::net
