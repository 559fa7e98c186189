#include "http/guard.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "base/log.h"
#include "http/errors.h"
#include "net/url.h"

namespace watchkv::http {
namespace {

std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

// Without the port, brackets or a final dot.
std::string HostOf(std::string_view authority) {
  if (authority.starts_with('[')) return Lower(authority.substr(1, authority.find(']') - 1));
  authority = authority.substr(0, authority.find(':'));
  if (authority.ends_with('.')) authority.remove_suffix(1);
  return Lower(authority);
}

// As a browser would write it.
std::string OriginOf(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.starts_with("http://") && text.ends_with(":80")) text.remove_suffix(3);
  if (text.starts_with("https://") && text.ends_with(":443")) text.remove_suffix(4);
  return Lower(text);
}

// An image, script or frame of another site's page names no origin. A followed link is harmless.
bool IsEmbeddedByAnotherSite(const net::HttpRequest& request) {
  const std::string_view site = request.header("sec-fetch-site");
  return (site == "cross-site" || site == "same-site") &&
         (request.method != "GET" || request.header("sec-fetch-dest") != "document");
}

bool Deny(net::Exchange& exchange, int http_status, const std::string& why) {
  RespondWithError(exchange, absl::PermissionDeniedError("watchkv: " + why), http_status);
  return false;
}

void AnswerPreflight(net::Exchange& exchange) {
  exchange.AddHeader("Access-Control-Allow-Methods", "GET, POST, OPTIONS");
  const std::string_view headers = exchange.request().header("access-control-request-headers");
  if (!headers.empty()) exchange.AddHeader("Access-Control-Allow-Headers", headers);
  exchange.AddHeader("Access-Control-Allow-Private-Network", "true");
  exchange.AddHeader("Access-Control-Max-Age", "600");
  exchange.Respond(200, net::kPlainText, "");
}

}  // namespace

Guard::Guard(const std::vector<std::string>& origins, const std::vector<std::string>& hosts)
    : hosts_{"localhost"} {
  for (const std::string& origin : origins) origins_.insert(OriginOf(origin));
  for (const std::string& host : hosts) {
    if (!net::IsIpAddress(host)) hosts_.insert(HostOf(host));
  }
}

bool Guard::AllowsHost(const std::string& authority) const {
  const std::string host = HostOf(authority);
  // A browser always names a host, and only a name can be rebound.
  return authority.empty() || net::IsIpAddress(host) || hosts_.contains(host) ||
         hosts_.contains("*");
}

bool Guard::Admit(net::Exchange& exchange) const {
  const net::HttpRequest& request = exchange.request();
  exchange.AddHeader("X-Content-Type-Options", "nosniff");
  const std::string authority = Lower(request.header("host"));
  // Under TLS a browser refuses a rebound name itself, since the certificate does not cover it.
  const bool can_be_rebound = !exchange.service().unix_socket && !exchange.service().tls;
  if (can_be_rebound && !AllowsHost(authority)) {
    return Deny(exchange, 421,
                fmt::format("this server does not go by the name {}; add it to --host-whitelist",
                            Quoted(HostOf(authority))));
  }

  const std::string origin = Lower(request.header("origin"));
  if (origin.empty()) {
    if (!origins_.contains("*") && IsEmbeddedByAnotherSite(request)) {
      return Deny(exchange, 403, "a page of another site may not embed this server's answers");
    }
  } else if (origins_.contains("*") || origins_.contains(origin)) {
    exchange.AddHeader("Access-Control-Allow-Origin", request.header("origin"));
    exchange.AddHeader("Vary", "Origin");
  } else if (origin != "https://" + authority &&
             (exchange.service().tls || origin != "http://" + authority)) {
    // Merely withholding the header above would let the write happen.
    return Deny(exchange, 403,
                fmt::format("pages from {} may not call this server; add that origin to --cors",
                            Quoted(origin)));
  }
  if (request.method != "OPTIONS") return true;
  AnswerPreflight(exchange);
  return false;
}

}  // namespace watchkv::http
