// A token is an internal.Token and its HMAC-SHA256, in base64 that is safe in a URL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "internal/storage.pb.h"

namespace watchkv::api {

std::string NewTokenSecret();
std::string SignToken(const internal::Token& token, const std::string& secret);
// Nothing unless it was signed with this secret.
std::optional<internal::Token> VerifyToken(std::string_view text, const std::string& secret);

// What a ticket for this watch has as its scope. Empty for a watch that no ticket allows.
std::string TicketScopeOf(const v1::WatchRequest& request);

}  // namespace watchkv::api
