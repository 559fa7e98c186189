#pragma once

#include "base/status.h"

namespace watchkv::store {

struct Core;

// Fills an empty index from the change log. Nobody else may use `core` meanwhile.
absl::Status LoadIndex(Core& core);

}  // namespace watchkv::store
