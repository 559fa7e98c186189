#pragma once

#include "net/url.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::http {

// The watch that a query asks for. Its `resume` parameter is left to the caller.
Result<v1::WatchRequest> WatchRequestOf(const net::Target& target);

}  // namespace watchkv::http
