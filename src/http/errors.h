// How a gRPC status looks in HTTP. The fields are those of etcd 3.4, which clients rely on.
#pragma once

#include <string>

#include "net/exchange.h"

namespace watchkv::http {

inline constexpr std::string_view kJson = "application/json";

int HttpStatusOf(const absl::Status& status);

// With no `http_status`, the usual one for the code.
void RespondWithError(net::Exchange& exchange, const absl::Status& status, int http_status = 0);

// The last line of a stream that failed.
std::string StreamErrorLine(const absl::Status& status);

}  // namespace watchkv::http
