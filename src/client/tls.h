// All that names OpenSSL is behind this header.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "client/endpoint.h"
#include "client/timing.h"
#include "watchkv/credentials.h"

namespace watchkv::inline client {

// The files' contents. Empty where no file is named.
struct Pems {
  std::string authorities;
  std::string certificate;
  std::string key;
};

// Fails, naming the file, unless they can be used together.
absl::StatusOr<Pems> ReadPems(const TlsOptions& options);

// grpc++ does not tell why a connection failed, so this shakes hands once more to find out. Gives
// a phrase to follow the endpoint's address, or nothing if TLS is not to blame.
std::string ExplainFailure(const Endpoint& endpoint, const TlsOptions& options, Deadline deadline);

}  // namespace watchkv::inline client
