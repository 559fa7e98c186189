#include "net/tls_context.h"

#include <algorithm>
#include <mutex>

#include "base/log.h"
#include "net/certificates.h"
#include "net/cipher_suites.h"
#include "net/openssl_stream.h"

namespace watchkv::net {

// What some files held when they last made sense.
template <typename T>
class Renewable {
 public:
  using Files = std::vector<TlsFile>;

  Renewable(std::vector<std::string> paths, Result<T> (*parse)(const Files&))
      : paths_(std::move(paths)), parse_(parse) {}

  // Returns whether there is a new value. Fails only once for the same contents.
  Result<bool> Refresh() {
    if (paths_.front().empty()) return false;
    Files files(paths_.size());
    std::ranges::transform(paths_, files.begin(), TlsFile::Read);
    if (files == seen_) return false;
    seen_ = std::move(files);
    WATCHKV_ASSIGN_OR_RETURN(T parsed, parse_(seen_));
    if (value_) LogInfo("using the renewed " + Quoted(paths_.front()));
    value_ = std::make_shared<const T>(std::move(parsed));
    return true;
  }

  // Null if no file is named.
  const std::shared_ptr<const T>& value() const { return value_; }

 private:
  const std::vector<std::string> paths_;
  Result<T> (*const parse_)(const Files&);
  Files seen_;
  std::shared_ptr<const T> value_;
};

namespace {

Result<KeyPair> ParseOwnPair(const std::vector<TlsFile>& files) {
  WATCHKV_ASSIGN_OR_RETURN(KeyPair pair, ParseKeyPair(files[0], files[1]));
  // OpenSSL has demands of its own, such as a key's size.
  const Owned<SSL_CTX> trial(SSL_CTX_new(TLS_method()));
  if (SSL_CTX_use_certificate(trial.get(), pair.chain[0].get()) != 1) {
    return Invalid("cannot use " + Quoted(files[0].path) + ": " + TakeOpenSslError());
  }
  if (HasExpired(*pair.chain[0])) LogWarning(Quoted(files[0].path) + " has expired");
  return pair;
}

int SelectProtocol(SSL*, const unsigned char** chosen, unsigned char* size,
                   const unsigned char* offered, unsigned offered_size, void*) {
  constexpr std::string_view kOurs = "\x02h2\x08http/1.1";
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                            reinterpret_cast<const unsigned char*>(kOurs.data()),
                                            kOurs.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

Result<Owned<SSL_CTX>> NewSslContext(const TlsOptions& options) {
  WATCHKV_ASSIGN_OR_RETURN(const std::string ciphers, CipherListOf(options.cipher_suites));
  Owned<SSL_CTX> made(SSL_CTX_new(TLS_method()));
  SSL_CTX* context = made.get();
  const auto number = [](TlsVersion version) {
    return version == TlsVersion::k12 ? TLS1_2_VERSION : TLS1_3_VERSION;
  };
  SSL_CTX_set_min_proto_version(context,
                                ciphers.empty() ? TLS1_3_VERSION : number(options.min_version));
  SSL_CTX_set_max_proto_version(context, number(options.max_version));
  if (!ciphers.empty() && SSL_CTX_set_cipher_list(context, ciphers.c_str()) != 1) {
    return Invalid("cannot use the cipher suites: " + TakeOpenSslError());
  }
  SSL_CTX_set_ciphersuites(
      context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  // No session is resumed, since that would skip the check against today's authorities and lists.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // As in Go, an intermediate authority may be trusted without its root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_alpn_select_cb(context, SelectProtocol, nullptr);
  return made;
}

absl::Status Present(SSL_CTX* context, const KeyPair& pair) {
  bool usable = SSL_CTX_use_certificate(context, pair.chain[0].get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, pair.key.get()) == 1;
  for (std::size_t i = 1; i < pair.chain.size(); ++i) {
    usable = usable && SSL_CTX_add1_chain_cert(context, pair.chain[i].get()) == 1;
  }
  return usable ? absl::OkStatus() : Invalid("cannot use the certificate: " + TakeOpenSslError());
}

}  // namespace

class TlsContext::Credentials {
 public:
  explicit Credentials(const TlsOptions& options)
      : options_(options),
        pair_({options.cert_file, options.key_file}, ParseOwnPair),
        dialling_pair_({options.client_cert_file, options.client_key_file}, ParseOwnPair),
        authorities_({options.trusted_ca_file},
                     [](const auto& files) { return ParseCertificates(files[0]); }),
        revoked_({options.crl_file},
                 [](const auto& files) { return ParseRevocationLists(files[0]); }) {}

  // One bad file does not hold back the others.
  absl::Status Refresh() {
    absl::Status first_failure;
    for (const Result<bool>& renewed :
         {pair_.Refresh(), dialling_pair_.Refresh(), authorities_.Refresh(), revoked_.Refresh()}) {
      first_failure.Update(renewed.status());
      if (!renewed.value_or(false)) continue;
      accepting_.reset();
      dialling_.reset();
    }
    return first_failure;
  }

  // `host` is null for the side that accepts.
  Result<std::unique_ptr<TlsStream>> NewStream(const std::string* host) {
    const std::lock_guard lock(mutex_);
    if (const absl::Status fresh = Refresh(); !fresh.ok()) {
      LogWarning("keeping the previous TLS files: " + std::string(fresh.message()));
    }
    Owned<SSL_CTX>& context = host ? dialling_ : accepting_;
    if (!context) {
      WATCHKV_ASSIGN_OR_RETURN(context, Build(host != nullptr));
    }
    return MakeTlsStream(*context, options_, revoked_.value(), host);
  }

 private:
  Result<Owned<SSL_CTX>> Build(bool dialling) const {
    WATCHKV_ASSIGN_OR_RETURN(Owned<SSL_CTX> context, NewSslContext(options_));
    const auto& pair = dialling && dialling_pair_.value() ? dialling_pair_.value() : pair_.value();
    if (pair) WATCHKV_RETURN_IF_ERROR(Present(context.get(), *pair));
    if (authorities_.value()) {
      for (const Owned<X509>& authority : *authorities_.value()) {
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get());
        if (!dialling) SSL_CTX_add_client_CA(context.get(), authority.get());
      }
    } else if (dialling && !options_.auto_tls) {
      SSL_CTX_set_default_verify_paths(context.get());
    }
    return context;
  }

  const TlsOptions& options_;
  std::mutex mutex_;
  Renewable<KeyPair> pair_;
  Renewable<KeyPair> dialling_pair_;
  Renewable<Certificates> authorities_;
  Renewable<RevocationLists> revoked_;
  // Null until needed, and again after a renewal.
  Owned<SSL_CTX> accepting_;
  Owned<SSL_CTX> dialling_;
};

TlsContext::TlsContext(TlsOptions options)
    : options_(std::move(options)), credentials_(std::make_unique<Credentials>(options_)) {}

TlsContext::~TlsContext() = default;

absl::Status TlsContext::Load() { return credentials_->Refresh(); }

Result<std::unique_ptr<TlsStream>> TlsContext::Accept() { return credentials_->NewStream(nullptr); }

Result<std::unique_ptr<TlsStream>> TlsContext::Connect(const std::string& host) {
  return credentials_->NewStream(&host);
}

}  // namespace watchkv::net
