#pragma once

#include "http/context.h"
#include "net/exchange.h"
#include "net/url.h"

namespace watchkv::http {

// A POST here with an event stream's query gives that stream's ticket. With none, it is the
// gateway's.
inline constexpr std::string_view kTicketPath = "/watchkv/v1/ticket";

std::shared_ptr<net::ExchangeHandler> OpenTicketCall(Context& context,
                                                     const std::shared_ptr<net::Exchange>& exchange,
                                                     const net::Target& target);

}  // namespace watchkv::http
