// etcd's JSON gateway: each method of the table, at its HTTP paths.
#pragma once

#include "http/context.h"
#include "net/exchange.h"

namespace watchkv::http {

// Whether the path is under one of the gateway's prefixes.
bool IsGatewayPath(std::string_view path);

// The method at a path, or null.
const api::Method* MethodAt(std::string_view path);

std::shared_ptr<net::ExchangeHandler> OpenGateway(Context& context,
                                                  const std::shared_ptr<net::Exchange>& exchange,
                                                  std::string_view path);

}  // namespace watchkv::http
