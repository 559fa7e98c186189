#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace watchkv::net {

// OpenSSL's list for TLS 1.2, from Go's names. Empty if all of those are TLS 1.3's.
Result<std::string> CipherListOf(const std::vector<std::string>& names);

}  // namespace watchkv::net
