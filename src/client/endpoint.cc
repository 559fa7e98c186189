#include "client/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>

#include "client/tls.h"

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

// Fails if TLS is why `endpoint` takes no connection.
absl::Status Diagnose(const Endpoint& endpoint, const TlsOptions& tls, Deadline deadline) {
  const std::string cause = ExplainFailure(endpoint, tls, deadline);
  if (cause.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot connect: ", endpoint.address, " ", cause));
}

}  // namespace

absl::StatusOr<Endpoint> ParseEndpoint(const std::string& url, const TlsOptions& tls) {
  const auto invalid = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("bad endpoint \"", url, "\": ", why));
  };
  absl::string_view rest = absl::StripAsciiWhitespace(url);
  if (const bool secure = absl::ConsumePrefix(&rest, "unixs://");
      secure || absl::ConsumePrefix(&rest, "unix://")) {
    constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
    if (rest.empty() || rest.size() > kLongestPath) {
      return invalid(absl::StrCat("a socket's path must have 1 to ", kLongestPath, " bytes"));
    }
    const std::string address = absl::StrCat(secure ? "unixs://" : "unix://", rest);
    return Endpoint{.url = address,
                    .address = address,
                    .target = SocketTarget(rest),
                    .local = true,
                    .tls = secure};
  }
  const bool has_certificates = tls != TlsOptions();
  const bool secure = absl::ConsumePrefix(&rest, "https://") || has_certificates;
  // Whoever names certificates does not mean a password to go in the clear.
  if (absl::ConsumePrefix(&rest, "http://") && secure) {
    return invalid("certificates need an https:// address");
  }
  if (absl::StrContains(rest, "://")) {
    return invalid("only http://, https://, unix:// and unixs:// are supported");
  }
  absl::ConsumeSuffix(&rest, "/");

  int port = kDefaultPort;
  if (const size_t colon = rest.rfind(':'); colon != rest.npos && rest.back() != ']') {
    if (!absl::SimpleAtoi(rest.substr(colon + 1), &port) || port < 1 || port > 65535) {
      return invalid("the port must be a number from 1 to 65535");
    }
    rest = rest.substr(0, colon);
  }

  const std::string address = absl::StrCat(rest, ":", port);
  const bool bracketed = absl::StartsWith(rest, "[") && absl::EndsWith(rest, "]");
  const std::string host(bracketed ? rest.substr(1, rest.size() - 2) : rest);
  in6_addr ip{};
  if (bracketed ? inet_pton(AF_INET6, host.c_str(), &ip) != 1 : !IsHostName(host)) {
    return invalid("expected http://HOST:PORT");
  }
  return Endpoint{.url = absl::StrCat(secure ? "https://" : "http://", address),
                  .address = address,
                  .target = "dns:///" + address,
                  .host = host,
                  .port = port,
                  .local = IN6_IS_ADDR_LOOPBACK(&ip) || IsLoopbackName(host),
                  .tls = secure};
}

absl::StatusOr<std::vector<Endpoint>> ParseEndpoints(const std::vector<std::string>& urls,
                                                     const TlsOptions& tls) {
  if (urls.empty()) return absl::InvalidArgumentError("no endpoint is given");
  std::vector<Endpoint> endpoints;
  for (const std::string& url : urls) {
    absl::StatusOr<Endpoint> endpoint = ParseEndpoint(url, tls);
    if (!endpoint.ok()) return endpoint.status();
    endpoints.push_back(*std::move(endpoint));
  }
  if (tls == TlsOptions()) return endpoints;
  if (absl::Status status = ReadPems(tls).status(); !status.ok()) return status;
  return endpoints;
}

absl::Status CheckScheme(const Endpoint& endpoint, const absl::Status& failure, Deadline deadline) {
  const bool from_a_server = absl::StartsWith(failure.message(), "etcdserver: ");
  if (endpoint.tls || !absl::IsUnavailable(failure) || from_a_server) return absl::OkStatus();
  return Diagnose(endpoint, {}, deadline);
}

absl::Status Unreachable(const std::vector<Endpoint>& endpoints, const std::vector<bool>& refused,
                         const TlsOptions& tls, Deadline deadline) {
  for (size_t at = 0; at < refused.size(); ++at) {
    if (!refused[at]) continue;
    if (absl::Status cause = Diagnose(endpoints[at], tls, deadline); !cause.ok()) return cause;
  }
  const auto address = [](std::string* out, const Endpoint& each) { *out += each.address; };
  return absl::UnavailableError("no server answers at " + absl::StrJoin(endpoints, ", ", address));
}

}  // namespace watchkv::inline client
