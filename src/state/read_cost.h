// How much memory a read will take, from the index alone, so that it can wait its turn for that.
#pragma once

#include "etcd/kv.pb.h"
#include "store/reader.h"

namespace watchkv::state {

struct ReadCost {
  // About the reply's size, or more.
  std::size_t reply_bytes = 0;
  // The same with what is sorted or copied on the way.
  std::size_t peak_bytes = 0;
  // The reply will be no smaller.
  bool certain = false;
};

// A part that would fail costs nothing.
ReadCost CostOf(store::Reader& reader, const etcdserverpb::RangeRequest& request);
// For a request that is read-only.
ReadCost CostOf(store::Reader& reader, const etcdserverpb::TxnRequest& request);

}  // namespace watchkv::state
