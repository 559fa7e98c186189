// Between the public types and the messages. Decoding moves the bytes out of its message.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>

#include "etcd/kv.pb.h"
#include "watchkv/txn.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::inline client {

KeyValue Decode(mvccpb::KeyValue& kv);

void Encode(const Selectors& selectors, google::protobuf::RepeatedPtrField<v1::Selector>& wire);
Selector Decode(const v1::Selector& selector);

// As a count of milliseconds, clamped to what a field holds.
std::uint32_t Encode(std::chrono::milliseconds duration);

// Drops what is not UTF-8, which would make a message with a string field unreadable.
std::string EncodeText(const std::string& bytes);

// An operation on a tree becomes one for each of its intervals.
absl::Status Encode(const Txn& txn, etcdserverpb::TxnRequest& request);

// Joins those parts again. Fails if `response` does not have the shape of `txn`.
absl::StatusOr<TxnResult> Decode(const Txn& txn, etcdserverpb::TxnResponse& response);

}  // namespace watchkv::inline client
