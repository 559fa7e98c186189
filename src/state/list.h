#pragma once

#include "store/reader.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::state {

// One page of one level of a tree, as an encoded ListResponse. Each entry costs a few look-ups,
// however much lies below it.
Result<std::string> List(store::Reader& reader, const v1::ListRequest& request);

// All the keys that a list may tell of.
KeyRange KeysBelow(const v1::ListRequest& request);

}  // namespace watchkv::state
