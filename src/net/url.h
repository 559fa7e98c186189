#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace watchkv::net {

// An address as etcd's flags give it: http://HOST:PORT, unix://NAME or unix:///PATH, or with
// https or unixs for TLS.
struct Url {
  static Result<Url> Parse(std::string_view text);
  std::string ToString() const;

  // A name or an IP address, without brackets.
  std::string host;
  std::uint16_t port = 0;
  // Set, in place of those two, for a Unix socket.
  std::string socket_path;
  bool tls = false;
};

// What an HTTP request asks for, decoded.
struct Target {
  static Result<Target> Parse(std::string_view text);
  bool Has(std::string_view name) const;
  bool Has(std::string_view name, std::string_view value) const;

  std::string path;
  // In order. A name with no "=" has an empty value.
  std::vector<std::pair<std::string, std::string>> query;
};

bool IsIpAddress(const std::string& host);

}  // namespace watchkv::net
