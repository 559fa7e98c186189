// What can be said against a request without looking at the store, in etcd's order.
#pragma once

#include "base/status.h"
#include "etcd/kv.pb.h"

namespace watchkv::api {

inline constexpr std::size_t kMaxRequestBytes = 3 << 19;
inline constexpr int kMaxTransactionOperations = 128;

absl::Status Validate(const etcdserverpb::RangeRequest& request);
absl::Status Validate(const etcdserverpb::PutRequest& request);
absl::Status Validate(const etcdserverpb::DeleteRangeRequest& request);
absl::Status Validate(const etcdserverpb::TxnRequest& request);
// One that comes with an acknowledgement is limited by its size, not by its operations.
absl::Status ValidateObserverTxn(const etcdserverpb::TxnRequest& request);

// A number that a request may leave at zero, for the usual one.
struct Setting {
  Result<std::uint32_t> Resolve(std::uint32_t asked) const;

  std::string_view name;
  std::uint32_t usual;
  std::uint32_t least;
  std::uint32_t most;
};

}  // namespace watchkv::api
