#include "server/addresses.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

namespace watchkv::server {
namespace {

constexpr std::string_view kClientFlag = "--listen-client-urls";
constexpr std::string_view kHttpFlag = "--listen-client-http-urls";
constexpr std::string_view kMetricsFlag = "--listen-metrics-urls";

Result<Urls> ParseUrls(std::string_view flag, const std::vector<std::string>& texts) {
  Urls urls;
  for (const std::string& text : texts) {
    Result<net::Url> url = net::Url::Parse(text);
    if (!url.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}: {}", flag, std::string(url.status().message())));
    }
    urls.push_back(*std::move(url));
  }
  return urls;
}

absl::Status ListenOn(net::SocketServer& sockets, std::string_view flag, net::Offer offer,
                      Urls& urls) {
  for (net::Url& url : urls) {
    const Result<net::Url> taken = sockets.Listen(url, offer);
    WATCHKV_RETURN_IF_ERROR(AdviseOnPort(taken.status(), flag));
    url = *taken;
  }
  return absl::OkStatus();
}

}  // namespace

Result<Addresses> Addresses::Of(const Config& config) {
  Addresses all;
  WATCHKV_ASSIGN_OR_RETURN(all.clients, ParseUrls(kClientFlag, config.listen_client_urls));
  WATCHKV_ASSIGN_OR_RETURN(all.http, ParseUrls(kHttpFlag, config.listen_client_http_urls));
  WATCHKV_ASSIGN_OR_RETURN(all.metrics, ParseUrls(kMetricsFlag, config.listen_metrics_urls));
  WATCHKV_ASSIGN_OR_RETURN(all.advertised,
                           ParseUrls("--advertise-client-urls", config.advertise_client_urls));
  WATCHKV_ASSIGN_OR_RETURN(all.listened_by_peers,
                           ParseUrls("--listen-peer-urls", config.listen_peer_urls));
  WATCHKV_ASSIGN_OR_RETURN(all.advertised_to_peers, ParseUrls("--initial-advertise-peer-urls",
                                                              config.initial_advertise_peer_urls));
  if (all.clients.empty()) return absl::InvalidArgumentError("--listen-client-urls names no URL");
  return all;
}

absl::Status Addresses::Listen(net::SocketServer& sockets) {
  using net::Offer;
  WATCHKV_RETURN_IF_ERROR(
      ListenOn(sockets, kClientFlag, http.empty() ? Offer::kEverything : Offer::kGrpc, clients));
  WATCHKV_RETURN_IF_ERROR(ListenOn(sockets, kHttpFlag, Offer::kHttp, http));
  return ListenOn(sockets, kMetricsFlag, Offer::kMonitoring, metrics);
}

std::vector<std::string> Addresses::HostNames() const {
  std::vector<std::string> names;
  for (const Urls* urls :
       {&clients, &http, &metrics, &advertised, &listened_by_peers, &advertised_to_peers}) {
    for (const net::Url& url : *urls) {
      if (!url.host.empty()) names.push_back(url.host);
    }
  }
  return names;
}

Urls Addresses::peer_urls() const {
  if (!advertised_to_peers.empty()) return advertised_to_peers;
  return listened_by_peers.empty() ? Urls{{"localhost", 2380}} : listened_by_peers;
}

absl::Status AdviseOnPort(const absl::Status& listening, std::string_view flag) {
  if (!absl::IsAlreadyExists(listening)) return listening;
  return absl::UnavailableError(
      fmt::format("{}; stop what has the port, or set {}", std::string(listening.message()), flag));
}

std::string Join(const Urls& urls) {
  return absl::StrJoin(urls, ",",
                       [](std::string* out, const auto& url) { *out += url.ToString(); });
}

}  // namespace watchkv::server
