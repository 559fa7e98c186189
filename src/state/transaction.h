#pragma once

#include "etcd/kv.pb.h"

#include "state/reply.h"
#include "state/reply_room.h"
#include "state/writing.h"

namespace watchkv::state {

// Neither branch, at any depth, has a put or a delete.
bool IsReadOnly(const etcdserverpb::TxnRequest& request);
// Some branch has a put.
bool MayPut(const etcdserverpb::TxnRequest& request);

// The keys that the request would write if it ran now.
Result<std::vector<KeyRange>> Footprint(Writing& writing, const etcdserverpb::TxnRequest& request);

// For a request that is read-only.
Result<Reply> Transact(store::Reader& reader, const etcdserverpb::TxnRequest& request,
                       const ReplyRoom& room);
// A refusal comes before any write. The caller ends the revision.
Result<Reply> Transact(Writing& writing, const etcdserverpb::TxnRequest& request);

}  // namespace watchkv::state
