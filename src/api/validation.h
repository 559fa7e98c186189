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

}  // namespace watchkv::api
