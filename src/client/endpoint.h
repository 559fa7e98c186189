#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace watchkv::inline client {

struct Endpoint {
  // For messages: HOST:PORT or unix://PATH.
  std::string address;
  // As gRPC names it.
  std::string target;
  // On this machine, so no proxy applies.
  bool local = false;
};

// Takes [http://]HOST[:PORT][/], with an IPv6 host in brackets, or unix://PATH.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url);

}  // namespace watchkv::inline client
