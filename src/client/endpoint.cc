#include "client/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>

namespace watchkv::inline client {
namespace {

constexpr int kDefaultPort = 2379;

bool IsHostName(absl::string_view host) {
  return !host.empty() && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
}

bool IsLoopbackName(const std::string& host) {
  in_addr address{};
  return absl::EqualsIgnoreCase(host, "localhost") ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

// gRPC reads a target as a URI, in which a path's ?, # and % would mean something.
std::string SocketTarget(absl::string_view path) {
  std::string target = "unix:";
  for (const unsigned char byte : path)
    absl::StrAppend(&target, "%", absl::Hex(byte, absl::kZeroPad2));
  return target;
}

}  // namespace

absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url) {
  const auto invalid = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("bad endpoint \"", url, "\": ", why));
  };
  absl::string_view rest = absl::StripAsciiWhitespace(url);
  if (absl::ConsumePrefix(&rest, "unix://")) {
    constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
    if (rest.empty() || rest.size() > kLongestPath) {
      return invalid(absl::StrCat("a socket's path must have 1 to ", kLongestPath, " bytes"));
    }
    return Endpoint{absl::StrCat("unix://", rest), SocketTarget(rest), true};
  }
  absl::ConsumePrefix(&rest, "http://");
  if (absl::StrContains(rest, "://")) return invalid("only http:// and unix:// are supported");
  absl::ConsumeSuffix(&rest, "/");

  int port = kDefaultPort;
  if (const size_t colon = rest.rfind(':'); colon != rest.npos && rest.back() != ']') {
    if (!absl::SimpleAtoi(rest.substr(colon + 1), &port) || port < 1 || port > 65535) {
      return invalid("the port must be a number from 1 to 65535");
    }
    rest = rest.substr(0, colon);
  }

  const std::string host(rest);
  const std::string address = absl::StrCat(host, ":", port);
  if (IsHostName(host)) return Endpoint{address, "dns:///" + address, IsLoopbackName(host)};
  in6_addr ip{};
  if (absl::ConsumePrefix(&rest, "[") && absl::ConsumeSuffix(&rest, "]") &&
      inet_pton(AF_INET6, std::string(rest).c_str(), &ip) == 1) {
    return Endpoint{address, "dns:///" + address, IN6_IS_ADDR_LOOPBACK(&ip)};
  }
  return invalid("expected http://HOST:PORT");
}

}  // namespace watchkv::inline client
