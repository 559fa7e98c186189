#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace watchkv::net {

class HttpRouter;
class Router;

// What a listener is for.
enum class Offer : std::uint8_t { kEverything, kGrpc, kHttp, kMonitoring };

// What answers one connection, and within which limits.
struct Service {
  bool has_grpc() const { return offer == Offer::kEverything || offer == Offer::kGrpc; }

  Router* grpc;
  HttpRouter* http;
  std::size_t max_message_bytes;
  std::uint32_t max_streams;
  // These two come from the listener.
  Offer offer = Offer::kEverything;
  bool unix_socket = false;
  // These come from the connection.
  bool tls = false;
  // See Call::certificate_name.
  std::string certificate_name;
  // With its port. Empty for a Unix socket.
  std::string client_address;
};

}  // namespace watchkv::net
