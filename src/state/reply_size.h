// About how large a write's reply will be, from the index alone. It is asked before the first
// change, since a reply that does not fit in memory could not be taken back.
#pragma once

#include "etcd/kv.pb.h"
#include "store/reader.h"

namespace watchkv::state {

inline constexpr std::size_t kMaxWriteReplyBytes = 256 << 20;
// Neither protobuf nor any client can read more.
inline constexpr std::size_t kMaxReadReplyBytes = INT32_MAX - 1024;

// `after_deletes`: the range may reach further than it would now.
Result<std::size_t> ReplyBytes(store::Reader& reader, const etcdserverpb::RangeRequest& request,
                               bool after_deletes);
Result<std::size_t> ReplyBytes(store::Reader& reader, const etcdserverpb::PutRequest& request);
Result<std::size_t> ReplyBytes(store::Reader& reader,
                               const etcdserverpb::DeleteRangeRequest& request);

}  // namespace watchkv::state
