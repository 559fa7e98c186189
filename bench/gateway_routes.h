#pragma once

#include <string>
#include <string_view>

#include "bench/call.h"

namespace watchkv::bench {

// A gRPC method as the JSON gateway has it, with the fields that the workloads use.
struct GatewayRoute {
  std::string_view path;
  std::string (*request_to_json)(const Message& request);
  // Gives protobuf's encoding. Fails if a field is not of the type that etcd gives it.
  std::string (*reply_from_json)(std::string_view json);
};

// Fails unless `method` is Put or Range.
const GatewayRoute& FindGatewayRoute(std::string_view method);

}  // namespace watchkv::bench
