// Between the public types and etcd's messages. Decoding moves the bytes out of its message.
#pragma once

#include <absl/status/statusor.h>

#include "etcd/kv.pb.h"
#include "watchkv/txn.h"

namespace watchkv::inline client {

KeyValue Decode(mvccpb::KeyValue& kv);

// An operation on a tree becomes one for each of its intervals.
absl::Status Encode(const Txn& txn, etcdserverpb::TxnRequest& request);

// Joins those parts again. Fails if `response` does not have the shape of `txn`.
absl::StatusOr<TxnResult> Decode(const Txn& txn, etcdserverpb::TxnResponse& response);

}  // namespace watchkv::inline client
