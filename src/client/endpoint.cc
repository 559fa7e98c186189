#include "client/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <netinet/in.h>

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

}  // namespace

absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url) {
  const auto invalid = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("bad endpoint \"", url, "\": ", why));
  };
  absl::string_view rest = absl::StripPrefix(absl::StripAsciiWhitespace(url), "http://");
  if (absl::StrContains(rest, "://")) return invalid("only http:// is supported");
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
  if (IsHostName(host)) return Endpoint{address, IsLoopbackName(host)};
  in6_addr ip{};
  if (absl::ConsumePrefix(&rest, "[") && absl::ConsumeSuffix(&rest, "]") &&
      inet_pton(AF_INET6, std::string(rest).c_str(), &ip) == 1) {
    return Endpoint{address, IN6_IS_ADDR_LOOPBACK(&ip)};
  }
  return invalid("expected http://HOST:PORT");
}

}  // namespace watchkv::inline client
