// For the few files that include grpc++.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include <memory>

#include "client/endpoint.h"
#include "watchkv/credentials.h"

namespace watchkv::inline client {

// Reads the certificates as they are now, and does not connect yet. It adds the arguments that
// all our channels have.
absl::StatusOr<std::shared_ptr<grpc::Channel>> MakeChannel(const Endpoint& endpoint,
                                                           const TlsOptions& tls,
                                                           grpc::ChannelArguments arguments);

}  // namespace watchkv::inline client
