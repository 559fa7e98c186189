#pragma once

#include <cstdint>

#include "store/reader.h"

namespace watchkv::state {

// A CRC-32 of the keys as they were at the compacted revision, and of each change from there to
// `last`. It is the same whether or not compacted versions have been removed yet.
Result<std::uint32_t> HashHistory(store::Reader& reader, store::Revision last);

}  // namespace watchkv::state
