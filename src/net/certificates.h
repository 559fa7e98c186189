// Certificates, keys and revocation lists: reading them, and asking what they say.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "net/openssl.h"

namespace watchkv::net {

// A file as it was when read.
struct TlsFile {
  static TlsFile Read(const std::string& path);
  bool operator==(const TlsFile&) const = default;

  std::string path;
  Result<std::string> bytes;
};

using Certificates = std::vector<Owned<X509>>;
using RevocationLists = std::vector<Owned<X509_CRL>>;

struct KeyPair {
  // The leaf comes first.
  Certificates chain;
  Owned<EVP_PKEY> key;
};

// Each fails for a file that is empty or cut short, and names it.
Result<Certificates> ParseCertificates(const TlsFile& file);
Result<KeyPair> ParseKeyPair(const TlsFile& certificate, const TlsFile& key);
// PEM or DER.
Result<RevocationLists> ParseRevocationLists(const TlsFile& file);

bool HasExpired(const X509& certificate);
std::string CommonNameOf(const X509& certificate);
// By its alternative names alone, as in Go. `host` may be an IP address.
bool CoversHost(X509& certificate, const std::string& host);

inline constexpr unsigned kHostCheckFlags =
    X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS;

}  // namespace watchkv::net
