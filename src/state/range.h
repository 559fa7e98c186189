#pragma once

#include "etcd/kv.pb.h"
#include "state/reply.h"
#include "state/reply_room.h"
#include "store/reader.h"

namespace watchkv::state {

// Ascending by key, which needs no sorting.
bool InKeyOrder(const etcdserverpb::RangeRequest& request);
bool HasRevisionBounds(const etcdserverpb::RangeRequest& request);

// Adds the record to an encoded RangeResponse.
void AppendKv(std::string& response, const store::Record& record, bool keys_only);

Result<Reply> Range(store::Reader& reader, const etcdserverpb::RangeRequest& request,
                    const ReplyRoom& room = {});

}  // namespace watchkv::state
