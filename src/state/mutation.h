// Put and DeleteRange, alone or within a transaction. The caller ends the revision.
#pragma once

#include "etcd/kv.pb.h"

#include "state/reply.h"
#include "state/writing.h"

namespace watchkv::state {

// Whether Put may go ahead.
absl::Status CheckPut(store::Reader& reader, const Leases& leases,
                      const etcdserverpb::PutRequest& request);
// Takes a reply of about this size out of the entry's allowance, or refuses it.
absl::Status ReserveReply(Writing& writing, const Result<std::size_t>& bytes);

// These fail only if the disk does.
Result<Reply> Put(Writing& writing, const etcdserverpb::PutRequest& request);
Result<Reply> DeleteRange(Writing& writing, const etcdserverpb::DeleteRangeRequest& request);

}  // namespace watchkv::state
