// Lease ids as etcdctl prints and reads them: in hexadecimal.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "watchkv/types.h"

namespace watchkv::cli {

std::string FormatLeaseId(LeaseId lease);

// Zero is not an id.
std::optional<LeaseId> ParseLeaseId(std::string_view text);

}  // namespace watchkv::cli
