#pragma once

#include <cstddef>
#include <string_view>

#include "base/status.h"

namespace watchkv::api {

// Turns a refusal into etcd's exact code and text. Any other status passes through.
absl::Status ForClient(const absl::Status& status);

// The error for one more of `what` than the limit allows.
absl::Status TooMany(std::string_view what, std::size_t limit);

}  // namespace watchkv::api
