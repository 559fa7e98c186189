// bcrypt. Hashing and checking are slow on purpose: never on a network thread or the node's.
#pragma once

#include <string>

#include "base/status.h"

namespace watchkv::state {

inline constexpr int kUsualBcryptCost = 10;

// Refuses what bcrypt would silently cut short: over 72 bytes, or a zero byte.
Result<std::string> HashPassword(const std::string& password, int cost = kUsualBcryptCost);
// Nothing fits an empty hash, nor does an overlong password fit any, but finding that out takes as
// long as a hash of `cost` would.
bool PasswordFits(const std::string& password, const std::string& hash, int cost);
// Quick.
bool IsBcryptHash(const std::string& text);

}  // namespace watchkv::state
