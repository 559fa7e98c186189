#pragma once

#include "base/status.h"

namespace watchkv::api {

// Turns a refusal into etcd's exact code and text. Any other status passes through.
absl::Status ForClient(const absl::Status& status);

}  // namespace watchkv::api
