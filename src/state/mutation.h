// Put and DeleteRange, alone or within a transaction. The caller ends the revision.
#pragma once

#include "etcd/kv.pb.h"
#include "state/reply.h"
#include "store/writer.h"

namespace watchkv::state {

// Whether Put may go ahead.
absl::Status CheckPut(store::Reader& reader, const etcdserverpb::PutRequest& request);

// These fail only if the disk does.
Result<Reply> Put(store::Writer& writer, const etcdserverpb::PutRequest& request);
Result<Reply> DeleteRange(store::Writer& writer, const etcdserverpb::DeleteRangeRequest& request);

}  // namespace watchkv::state
