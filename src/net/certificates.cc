#include "net/certificates.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "base/log.h"
#include "net/url.h"

namespace watchkv::net {
namespace {

constexpr std::size_t kMaxTlsFileBytes = 64 << 20;

// Files joined with `cat` keep their byte order marks, and OpenSSL would skip the block after one.
Result<std::string> PemTextOf(const TlsFile& file) {
  WATCHKV_RETURN_IF_ERROR(file.bytes.status());
  return absl::StrReplaceAll(*file.bytes, {{"\xef\xbb\xbf", ""}});
}

Owned<BIO> OpenText(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Otherwise OpenSSL would ask at the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

template <typename T>
Result<std::vector<Owned<T>>> ParseEach(const TlsFile& file, std::string_view what,
                                        T* (*read)(BIO*, T**, pem_password_cb*, void*)) {
  WATCHKV_ASSIGN_OR_RETURN(const std::string text, PemTextOf(file));
  const Owned<BIO> bytes = OpenText(text);
  std::vector<Owned<T>> all;
  while (T* next = read(bytes.get(), nullptr, NoPassword, nullptr)) all.emplace_back(next);
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string why = TakeOpenSslError();
  if (!at_end) return Invalid(fmt::format("{} has a damaged {}: {}", Quoted(file.path), what, why));
  if (all.empty()) return Invalid(fmt::format("{} holds no PEM {}", Quoted(file.path), what));
  return all;
}

}  // namespace

TlsFile TlsFile::Read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  for (std::array<char, 8192> piece; file && bytes.size() <= kMaxTlsFileBytes;) {
    bytes.append(piece.data(), file.read(piece.data(), piece.size()).gcount());
  }
  if (bytes.size() > kMaxTlsFileBytes) return {path, Invalid(Quoted(path) + " is over 64 MiB")};
  if (!file.eof()) return {path, absl::ErrnoToStatus(errno, "cannot read " + Quoted(path))};
  return {path, std::move(bytes)};
}

Result<Certificates> ParseCertificates(const TlsFile& file) {
  return ParseEach(file, "certificate", PEM_read_bio_X509);
}

Result<KeyPair> ParseKeyPair(const TlsFile& certificate, const TlsFile& key) {
  KeyPair pair;
  WATCHKV_ASSIGN_OR_RETURN(pair.chain, ParseCertificates(certificate));
  WATCHKV_ASSIGN_OR_RETURN(const std::string text, PemTextOf(key));
  const Owned<BIO> bytes = OpenText(text);
  pair.key.reset(PEM_read_bio_PrivateKey(bytes.get(), nullptr, NoPassword, nullptr));
  const bool matches = pair.key && X509_check_private_key(pair.chain[0].get(), pair.key.get()) == 1;
  ERR_clear_error();
  if (matches) return pair;
  if (!pair.key) return Invalid(Quoted(key.path) + " holds no unencrypted PEM private key");
  return Invalid(fmt::format("the key in {} does not belong to the certificate in {}",
                             Quoted(key.path), Quoted(certificate.path)));
}

Result<RevocationLists> ParseRevocationLists(const TlsFile& file) {
  WATCHKV_RETURN_IF_ERROR(file.bytes.status());
  const auto* next = reinterpret_cast<const unsigned char*>(file.bytes->data());
  const auto* end = next + file.bytes->size();
  RevocationLists lists;
  while (X509_CRL* list = d2i_X509_CRL(nullptr, &next, end - next)) {
    lists.emplace_back(list);
    if (next == end) return lists;
  }
  const std::string why = TakeOpenSslError();
  if (!lists.empty()) return Invalid(Quoted(file.path) + " has a damaged revocation list: " + why);
  return ParseEach(file, "revocation list", PEM_read_bio_X509_CRL);
}

bool HasExpired(const X509& certificate) {
  return X509_cmp_current_time(X509_get0_notAfter(&certificate)) < 0;
}

std::string CommonNameOf(const X509& certificate) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  std::string name;
  // Of several, the last counts, as in Go.
  for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, NID_commonName, at)) >= 0;) {
    unsigned char* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    name = size > 0 ? std::string(reinterpret_cast<char*>(text), size) : "";
    OPENSSL_free(text);
  }
  return name;
}

bool CoversHost(X509& certificate, const std::string& host) {
  if (IsIpAddress(host)) return X509_check_ip_asc(&certificate, host.c_str(), 0) == 1;
  return X509_check_host(&certificate, host.data(), host.size(), kHostCheckFlags, nullptr) == 1;
}

}  // namespace watchkv::net
