#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "watchkv/selector.h"

namespace watchkv::inline client {

// In etcd's terms: an empty end selects the one key, and an end of one zero byte has no bound.
struct Interval {
  std::string key;
  std::string end;
};

// The selected keys, as one or two intervals in key order.
absl::StatusOr<std::vector<Interval>> ToIntervals(const Selector& selector);

// What every key below `path` starts with: "/a/" for both "/a" and "/a/".
std::string ChildPrefix(const std::string& path);

}  // namespace watchkv::inline client
