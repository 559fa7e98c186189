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
  // What other members are told to use. Never empty.
  Urls peer_urls() const;
  // Every host that the server says it is.
  std::vector<std::string> HostNames() const;

  Urls clients;
  Urls http;
  Urls metrics;
  Urls advertised;
  Urls listened_by_peers;
  Urls advertised_to_peers;
};

// Says what to do if a listener has failed because its port is busy.
absl::Status AdviseOnPort(const absl::Status& listening, std::string_view flag);
std::string Join(const Urls& urls);

}  // namespace watchkv::server
