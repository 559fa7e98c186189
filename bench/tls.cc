#include "bench/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "bench/system.h"

namespace watchkv::bench {
namespace {

constexpr long kValidSeconds = 7 * 24 * 3600;
constexpr std::array<unsigned char, 3> kAlpn{2, 'h', '2'};

void CheckTls(bool ok, const char* action) {
  if (ok) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  Fail("TLS: cannot {}: {}", action, reason != nullptr ? reason : "the connection ended");
}

template <typename T>
auto Owned(T* object, void (*release)(T*)) {
  CheckTls(object != nullptr, "make a certificate");
  return std::unique_ptr<T, void (*)(T*)>(object, release);
}

}  // namespace

Certificate::Certificate(const std::filesystem::path& folder)
    : cert_file_(folder / "server.crt"),
      key_file_(folder / "server.key"),
      context_(Owned(SSL_CTX_new(TLS_client_method()), SSL_CTX_free)) {
  const auto key = Owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const auto cert = Owned(X509_new(), X509_free);
  const auto address =
      Owned(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"),
            X509_EXTENSION_free);
  X509_set_version(cert.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(cert.get()), 1);
  X509_gmtime_adj(X509_getm_notBefore(cert.get()), -kValidSeconds);
  X509_gmtime_adj(X509_getm_notAfter(cert.get()), kValidSeconds);
  X509_NAME* name = X509_get_subject_name(cert.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("bench"), -1, -1, 0);
  X509_set_issuer_name(cert.get(), name);
  X509_set_pubkey(cert.get(), key.get());
  X509_add_ext(cert.get(), address.get(), -1);
  CheckTls(X509_sign(cert.get(), key.get(), EVP_sha256()) > 0, "sign a certificate");

  const auto create = [](const std::string& path) {
    return Owned(BIO_new_file(path.c_str(), "w"), BIO_free_all);
  };
  CheckTls(PEM_write_bio_X509(create(cert_file_).get(), cert.get()) == 1 &&
               PEM_write_bio_PrivateKey(create(key_file_).get(), key.get(), nullptr, nullptr, 0,
                                        nullptr, nullptr) == 1,
           "write a certificate");
  X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), cert.get());
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_alpn_protos(context_.get(), kAlpn.data(), kAlpn.size());
  // Go picks this one on a processor with AES instructions; both servers get the same.
  SSL_CTX_set_ciphersuites(context_.get(), "TLS_AES_128_GCM_SHA256");
}

TlsSession::TlsSession(const Certificate& certificate, int socket)
    : ssl_(SSL_new(certificate.client_context()), SSL_free) {
  CheckTls(ssl_ && SSL_set_fd(ssl_.get(), socket) == 1 && SSL_connect(ssl_.get()) == 1,
           "shake hands");
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
}

void TlsSession::Encrypt(std::string_view plain, std::string& sealed) {
  std::size_t written = 0;
  CheckTls(SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) == 1, "encrypt");
  BIO* output = SSL_get_wbio(ssl_.get());
  const std::size_t start = sealed.size();
  sealed.resize(start + BIO_ctrl_pending(output));
  BIO_read_ex(output, &sealed[start], sealed.size() - start, &written);
}

void TlsSession::Decrypt(std::string_view sealed,
                         const std::function<void(std::string_view)>& receive) {
  std::size_t size = 0;
  CheckTls(BIO_write_ex(SSL_get_rbio(ssl_.get()), sealed.data(), sealed.size(), &size) == 1,
           "buffer");
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> plain;
  while (SSL_read_ex(ssl_.get(), plain.data(), plain.size(), &size) == 1) {
    receive({plain.data(), size});
  }
  CheckTls(SSL_get_error(ssl_.get(), 0) == SSL_ERROR_WANT_READ, "decrypt");
}

}  // namespace watchkv::bench
