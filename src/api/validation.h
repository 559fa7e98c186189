// What can be said against a request without looking at the store, in etcd's order.
#pragma once

#include "base/status.h"
#include "etcd/kv.pb.h"

namespace watchkv::api {

absl::Status Validate(const etcdserverpb::RangeRequest& request);
absl::Status Validate(const etcdserverpb::PutRequest& request);
absl::Status Validate(const etcdserverpb::DeleteRangeRequest& request);
absl::Status Validate(const etcdserverpb::TxnRequest& request, int max_operations);
// One that comes with an acknowledgement is limited by its size, not by its operations.
inline constexpr int kAnyOperations = std::numeric_limits<int>::max();

// A number that a request may leave at zero, for the usual one.
struct Setting {
  Result<std::uint32_t> Resolve(std::uint32_t asked) const;

  std::string_view name;
  std::uint32_t usual;
  std::uint32_t least;
  std::uint32_t most;
};

}  // namespace watchkv::api
