#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/timing.h"
#include "watchkv/credentials.h"

namespace watchkv::inline client {

struct Endpoint {
  // With its scheme and port.
  std::string url;
  // For messages: HOST:PORT or unix://PATH.
  std::string address;
  // As gRPC names it.
  std::string target;
  // With no brackets. Empty for a Unix socket.
  std::string host;
  int port = 0;
  // On this machine, so no proxy applies.
  bool local = false;
  bool tls = false;
};

// Takes [http[s]://]HOST[:PORT][/], with an IPv6 host in brackets, or unix[s]://PATH. As in
// etcdctl, an address with no scheme has TLS if any of `tls` is set.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url, const TlsOptions& tls);

// Also refuses an empty list, and files in `tls` that cannot be used.
absl::StatusOr<std::vector<Endpoint>> ParseEndpoints(const std::vector<std::string>& urls,
                                                     const TlsOptions& tls);

// A TLS port may greet a plain client only to send it away, which looks like a connection that
// broke. If that is why a first call failed, gives kUnavailable with the cause.
absl::Status CheckScheme(const Endpoint& endpoint, const absl::Status& failure, Deadline deadline);

// The failure to connect to any of them: kUnavailable. It takes until `deadline` at most to look
// for a cause in TLS, among those that `refused` rather than stayed silent.
absl::Status Unreachable(const std::vector<Endpoint>& endpoints, const std::vector<bool>& refused,
                         const TlsOptions& tls, Deadline deadline);

}  // namespace watchkv::inline client
