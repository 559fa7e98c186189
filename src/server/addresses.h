#pragma once

#include <string>
#include <vector>

#include "net/socket_server.h"
#include "server/config.h"

namespace watchkv::server {

using Urls = std::vector<net::Url>;

// The URLs of a configuration, parsed.
struct Addresses {
  static Result<Addresses> Of(const Config& config);

  // Takes the ports, and puts the real one in place of each 0.
  absl::Status Listen(net::SocketServer& sockets);

  // What clients are told to use.
  const Urls& client_urls() const { return advertised.empty() ? clients : advertised; }
  // Every host that the server says it is.
  std::vector<std::string> HostNames() const;

  Urls clients;
  Urls http;
  Urls metrics;
  Urls advertised;
  // Never empty.
  Urls peers;
};

std::string Join(const Urls& urls);

}  // namespace watchkv::server
