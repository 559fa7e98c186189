#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace watchkv::net {

// The PEM text of a new key, and then of a certificate for it that covers `hosts`.
Result<std::pair<std::string, std::string>> MakeSelfSigned(const std::vector<std::string>& hosts,
                                                           int years);

// Whether the files hold a certificate that has not expired, and its key.
bool IsCurrentKeyPair(const std::string& cert_file, const std::string& key_file);

}  // namespace watchkv::net
