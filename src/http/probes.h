// etcd's health endpoints.
#pragma once

#include "api/context.h"
#include "net/exchange.h"
#include "net/url.h"

namespace watchkv::http {

// /health, /livez, /readyz, or one check under the last two.
bool IsProbePath(std::string_view path);

void AnswerProbe(api::Context& context, const std::shared_ptr<net::Exchange>& exchange,
                 const net::Target& target);

}  // namespace watchkv::http
