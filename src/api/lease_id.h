#pragma once

#include <absl/random/random.h>

#include <cstdint>

namespace watchkv::api {

// Positive, as etcd's are.
inline std::int64_t NewLeaseId() {
  thread_local absl::BitGen random;
  return absl::Uniform<std::int64_t>(absl::IntervalOpenClosed, random, 0, INT64_MAX);
}

}  // namespace watchkv::api
