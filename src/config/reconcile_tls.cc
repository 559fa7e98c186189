#include <fmt/core.h>

#include <algorithm>

#include "config/reconcile.h"
#include "net/url.h"

namespace watchkv::config {
namespace {

// One of the two sets of TLS flags.
class TlsSide {
 public:
  TlsSide(std::string prefix, net::TlsOptions& tls, const Settings& settings, List& warnings)
      : prefix_(std::move(prefix)), tls_(tls), settings_(settings), warnings_(warnings) {}

  absl::Status CheckFiles() {
    WATCHKV_RETURN_IF_ERROR(CheckPair("cert-file", tls_.cert_file, "key-file", tls_.key_file));
    WATCHKV_RETURN_IF_ERROR(CheckPair("client-cert-file", tls_.client_cert_file, "client-key-file",
                                      tls_.client_key_file));
    if (tls_.auto_tls && tls_.has_certificate()) {
      warnings_.push_back(fmt::format("{} is ignored, since {} is set", Own("auto-tls").origin,
                                      Own("cert-file").origin));
      tls_.auto_tls = false;
    }
    return absl::OkStatus();
  }

  absl::Status CheckUrls(std::string_view flag, const List& urls) {
    for (const std::string& url : urls) {
      if (!net::Url::Parse(url)->tls) {
        // Metrics usually have a plain port of their own, for the sake of probes.
        if (flag != "listen-metrics-urls" && (serves_tls() || tls_.demands_certificates())) {
          warnings_.push_back(url + " is plain text: the TLS flags do not protect it");
        }
      } else if (!serves_tls()) {
        return Find(settings_, flag)
            ->Fault(fmt::format("{1} needs --{0}cert-file and --{0}key-file, or --{0}auto-tls",
                                prefix_, url));
      }
    }
    return absl::OkStatus();
  }

  // The arguments are the flags that ask something of a client's certificate.
  absl::Status CheckDemands(const std::string& by_cn, const std::string& by_hostname,
                            const std::string& by_list) const {
    if (!tls_.allowed_cns.empty() && !tls_.allowed_hostnames.empty()) {
      return Find(settings_, by_cn)
          ->Fault("cannot be combined with " + Find(settings_, by_hostname)->origin);
    }
    if (!serves_tls() || !tls_.trusted_ca_file.empty()) return absl::OkStatus();
    for (const auto& [flag, set] : {std::pair(prefix_ + "client-cert-auth", tls_.client_cert_auth),
                                    {by_cn, !tls_.allowed_cns.empty()},
                                    {by_hostname, !tls_.allowed_hostnames.empty()},
                                    {by_list, !tls_.crl_file.empty()}}) {
      if (set) return Find(settings_, flag)->Fault("needs --" + prefix_ + "trusted-ca-file");
    }
    return absl::OkStatus();
  }

 private:
  bool serves_tls() const { return tls_.has_certificate() || tls_.auto_tls; }
  const Setting& Own(const std::string& name) const { return *Find(settings_, prefix_ + name); }

  absl::Status CheckPair(const std::string& cert_flag, const std::string& cert,
                         const std::string& key_flag, const std::string& key) const {
    if (cert.empty() == key.empty()) return absl::OkStatus();
    return Own(key.empty() ? cert_flag : key_flag)
        .Fault("needs --" + prefix_ + (key.empty() ? key_flag : cert_flag));
  }

  const std::string prefix_;
  net::TlsOptions& tls_;
  const Settings& settings_;
  List& warnings_;
};

absl::Status SetProtocol(const Draft& draft, const Settings& settings, net::TlsOptions& tls) {
  if (draft.tls_min_version == "TLS1.3") tls.min_version = net::TlsVersion::k13;
  if (draft.tls_max_version == "TLS1.2") tls.max_version = net::TlsVersion::k12;
  if (tls.min_version > tls.max_version) {
    return Find(settings, "tls-min-version")->Fault("is above --tls-max-version");
  }
  tls.cipher_suites = draft.cipher_suites;
  if (tls.cipher_suites.empty()) return absl::OkStatus();
  const Setting& suites = *Find(settings, "cipher-suites");
  if (tls.min_version == net::TlsVersion::k13) {
    return suites.Fault("cannot be chosen when only TLS 1.3 is allowed");
  }
  const absl::Status known = net::CheckCipherSuites(tls.cipher_suites, tls.max_version);
  return known.ok() ? known : suites.Fault(std::string(known.message()));
}

}  // namespace

absl::Status ReconcileTls(const Draft& draft, const Settings& settings, Options& options) {
  server::Config& config = options.server;
  WATCHKV_RETURN_IF_ERROR(SetProtocol(draft, settings, config.client_tls));
  WATCHKV_RETURN_IF_ERROR(SetProtocol(draft, settings, config.peer_tls));

  TlsSide clients("", config.client_tls, settings, options.warnings);
  WATCHKV_RETURN_IF_ERROR(clients.CheckFiles());
  WATCHKV_RETURN_IF_ERROR(clients.CheckUrls("listen-client-urls", config.listen_client_urls));
  WATCHKV_RETURN_IF_ERROR(
      clients.CheckUrls("listen-client-http-urls", config.listen_client_http_urls));
  WATCHKV_RETURN_IF_ERROR(clients.CheckUrls("listen-metrics-urls", config.listen_metrics_urls));
  WATCHKV_RETURN_IF_ERROR(clients.CheckDemands("client-cert-allowed-cn",
                                               "client-cert-allowed-hostname", "client-crl-file"));

  TlsSide peers("peer-", config.peer_tls, settings, options.warnings);
  WATCHKV_RETURN_IF_ERROR(peers.CheckFiles());
  WATCHKV_RETURN_IF_ERROR(peers.CheckUrls("listen-peer-urls", config.listen_peer_urls));
  if (config.peer_tls.auto_tls && config.peer_tls.demands_certificates()) {
    return Find(settings, "peer-auto-tls")
        ->Fault("no authority vouches for a self-signed certificate, so peers cannot be verified");
  }
  return peers.CheckDemands("peer-cert-allowed-cn", "peer-cert-allowed-hostname", "peer-crl-file");
}

}  // namespace watchkv::config
