#include "net/cipher_suites.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "net/openssl.h"
#include "net/tls_options.h"

namespace watchkv::net {
namespace {

// Go still knows these and OpenSSL does not. They linger in lists that people copy.
constexpr std::array<std::string_view, 5> kRetiredSuites{
    "TLS_RSA_WITH_RC4_128_SHA", "TLS_RSA_WITH_3DES_EDE_CBC_SHA", "TLS_ECDHE_RSA_WITH_RC4_128_SHA",
    "TLS_ECDHE_ECDSA_WITH_RC4_128_SHA", "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA"};

}  // namespace

Result<std::string> CipherListOf(const std::vector<std::string>& names) {
  if (names.empty()) return std::string("ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20");
  std::vector<std::string> list;
  for (const std::string& name : names) {
    if (std::ranges::count(kRetiredSuites, name) != 0) continue;
    const std::string standard = name.ends_with("_CHACHA20_POLY1305") ? name + "_SHA256" : name;
    const std::string own = OPENSSL_cipher_name(standard.c_str());
    const bool unprotected =
        name.find("_anon_") != std::string::npos || name.find("_NULL_") != std::string::npos;
    if (own == "(NONE)" || unprotected) return Invalid("unknown cipher suite " + Quoted(name));
    // Only TLS 1.3's suites have the same name in both, and Go does not let those be chosen.
    if (own != standard) list.push_back(own);
  }
  return absl::StrJoin(list, ":");
}

absl::Status CheckCipherSuites(const std::vector<std::string>& names, TlsVersion max_version) {
  WATCHKV_ASSIGN_OR_RETURN(const std::string list, CipherListOf(names));
  if (list.empty() && max_version == TlsVersion::k12) return Invalid("none is usable in TLS 1.2");
  return absl::OkStatus();
}

}  // namespace watchkv::net
