#pragma once

#include "etcd/kv.pb.h"
#include "store/reader.h"

namespace watchkv::state {

// Whether a transaction's condition holds at the reader's newest revision.
Result<bool> Holds(store::Reader& reader, const etcdserverpb::Compare& compare);

}  // namespace watchkv::state
