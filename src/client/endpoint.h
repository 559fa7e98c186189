#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace watchkv::inline client {

struct Endpoint {
  // HOST:PORT
  std::string address;
  bool loopback = false;
};

// Takes [http://]HOST[:PORT][/], with an IPv6 host in brackets.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url);

}  // namespace watchkv::inline client
