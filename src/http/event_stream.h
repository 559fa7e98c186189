// watchkv.v1's Watch as Server-Sent Events.
#pragma once

#include "http/context.h"
#include "net/exchange.h"
#include "net/url.h"

namespace watchkv::http {

// A GET here is an event stream; a POST is the gateway's.
inline constexpr std::string_view kWatchPath = "/watchkv/v1/watch";

std::shared_ptr<net::ExchangeHandler> OpenEventStream(
    Context& context, const std::shared_ptr<net::Exchange>& exchange, const net::Target& target);

}  // namespace watchkv::http
