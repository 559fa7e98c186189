#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <string>
#include <vector>

namespace watchkv::net {

enum class TlsVersion : std::uint8_t { k12, k13 };

// One of etcd's two sets of TLS flags: those for clients, or those for peers.
struct TlsOptions {
  bool has_certificate() const { return !cert_file.empty(); }
  // As in etcd, naming an authority is enough to demand certificates.
  bool demands_certificates() const { return client_cert_auth || !trusted_ca_file.empty(); }

  std::string cert_file;
  std::string key_file;
  // Shown when dialling, in place of those two.
  std::string client_cert_file;
  std::string client_key_file;
  std::string trusted_ca_file;
  std::string crl_file;
  // A certificate's Common Name says who is calling.
  bool client_cert_auth = false;
  // The certificate is self-signed, and so are those of the servers dialled, which go unverified.
  bool auto_tls = false;
  // If any, the other side's certificate must have one of them.
  std::vector<std::string> allowed_cns;
  std::vector<std::string> allowed_hostnames;
  // Otherwise, the certificate of whoever opens a link must name the address that it comes from.
  bool skip_client_san_verification = false;

  TlsVersion min_version = TlsVersion::k12;
  TlsVersion max_version = TlsVersion::k13;
  // For TLS 1.2, by Go's names.
  std::vector<std::string> cipher_suites;
};

absl::Status CheckCipherSuites(const std::vector<std::string>& names, TlsVersion max_version);

}  // namespace watchkv::net
