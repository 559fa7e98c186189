// Serves the web console's files. They hold no data, so they need no login.
#pragma once

#include <string_view>

#include "net/exchange.h"

namespace watchkv::http {

// /ui, or anything below it.
bool IsConsolePath(std::string_view path);

void AnswerConsole(net::Exchange& exchange, std::string_view path);

}  // namespace watchkv::http
