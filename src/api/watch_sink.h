#pragma once

#include <cstdint>
#include <string_view>

#include "net/call.h"
#include "watch/sink.h"

namespace watchkv::api {

// The sink of every stream that a service opens. It can say who is watching, from what its handler
// has anyway, so a watcher takes no memory for that.
class WatchSink : public watch::Sink {
 public:
  enum class Api { kNative, kEtcd, kLock };

  struct Owner {
    Api api;
    const net::Call& call;
    std::uint64_t user;
    // For kNative, while the call is open: the WatchRequest, encoded.
    std::string_view request;
  };

  virtual Owner owner() const = 0;
};

}  // namespace watchkv::api
