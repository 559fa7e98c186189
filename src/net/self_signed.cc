#include "net/self_signed.h"

#include <absl/strings/str_join.h>

#include "base/random_id.h"
#include "net/certificates.h"
#include "net/url.h"

namespace watchkv::net {
namespace {

bool AddExtension(X509* certificate, int kind, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
  const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
  X509_EXTENSION_free(extension);
  return added;
}

std::string WrittenTo(BIO* bio) {
  char* text = nullptr;
  const std::size_t size = BIO_get_mem_data(bio, &text);
  return {text, size};
}

}  // namespace

Result<std::pair<std::string, std::string>> MakeSelfSigned(const std::vector<std::string>& hosts,
                                                           int years) {
  // For a client whose clock is behind.
  constexpr int kBackdateSeconds = 3600;
  const std::string names = absl::StrJoin(hosts, ",", [](std::string* out, const auto& host) {
    *out += (IsIpAddress(host) ? "IP:" : "DNS:") + host;
  });
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509> certificate(X509_new());
  const Owned<BIO> key_text(BIO_new(BIO_s_mem()));
  const Owned<BIO> certificate_text(BIO_new(BIO_s_mem()));
  X509* made = certificate.get();
  X509_NAME* subject = X509_get_subject_name(made);
  const auto* organization = reinterpret_cast<const unsigned char*>("watchkv");
  const bool done =
      key && X509_set_version(made, X509_VERSION_3) &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), RandomId()) &&
      X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC, organization, -1, -1, 0) &&
      X509_set_issuer_name(made, subject) && X509_set_pubkey(made, key.get()) &&
      X509_gmtime_adj(X509_getm_notBefore(made), -kBackdateSeconds) &&
      X509_time_adj_ex(X509_getm_notAfter(made), 365 * years, 0, nullptr) &&
      AddExtension(made, NID_subject_alt_name, names) &&
      AddExtension(made, NID_ext_key_usage, "serverAuth,clientAuth") &&
      X509_sign(made, key.get(), EVP_sha256()) &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) &&
      PEM_write_bio_X509(certificate_text.get(), made);
  if (!done) return absl::InternalError("cannot make a certificate: " + TakeOpenSslError());
  return std::pair(WrittenTo(key_text.get()), WrittenTo(certificate_text.get()));
}

bool IsCurrentKeyPair(const std::string& cert_file, const std::string& key_file) {
  const Result<KeyPair> pair = ParseKeyPair(TlsFile::Read(cert_file), TlsFile::Read(key_file));
  return pair.ok() && !HasExpired(*pair->chain[0]);
}

}  // namespace watchkv::net
