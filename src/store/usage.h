#pragma once

#include <cstdint>

namespace watchkv::store {

struct Usage {
  // What the change log would take on disk with no waste.
  std::uint64_t retained_bytes = 0;
  // Removed from it, but perhaps still in its files.
  std::uint64_t wasted_bytes = 0;
  // About how much memory the index takes.
  std::uint64_t index_bytes = 0;
};

}  // namespace watchkv::store
