#pragma once

#include <utility>

#include "net/call.h"

namespace watchkv::api {

// Wraps a callback for work that may outlast a call, so that it runs only while that is open, and
// its handler is therefore there. Run it on the call's loop.
template <typename Callback>
auto WhileOpen(net::Call& call, Callback callback) {
  return [weak = call.weak_from_this(), callback = std::move(callback)](auto&& outcome) mutable {
    const auto alive = weak.lock();
    if (alive && alive->open()) callback(std::forward<decltype(outcome)>(outcome));
  };
}

}  // namespace watchkv::api
