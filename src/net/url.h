#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace watchkv::net {

// An address as etcd's flags give it: scheme, host and port, with no path.
struct Url {
  static Result<Url> Parse(std::string_view text);
  std::string ToString() const;

  // A name or an IP address, without brackets.
  std::string host;
  std::uint16_t port = 0;
};

}  // namespace watchkv::net
