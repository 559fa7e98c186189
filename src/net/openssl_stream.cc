#include "net/openssl_stream.h"

#include <algorithm>

#include "base/check.h"
#include "base/log.h"
#include "net/url.h"

namespace watchkv::net {
namespace {

class OpenSslStream final : public TlsStream {
 public:
  OpenSslStream(SSL_CTX& context, const TlsOptions& options,
                std::shared_ptr<const RevocationLists> revoked, const std::string* host)
      : options_(options), revoked_(std::move(revoked)), ssl_(SSL_new(&context)) {
    static const BIO_METHOD* const method = MakeBioMethod();
    BIO* bio = BIO_new(method);
    WATCHKV_CHECK(ssl_ != nullptr && bio != nullptr);
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl_, bio, bio);
    SSL_set_app_data(ssl_, this);
    host ? SSL_set_connect_state(ssl_) : SSL_set_accept_state(ssl_);
    if (host) ExpectHost(*host);
    verifies_ = host ? !options.auto_tls : options.demands_certificates();
    if (verifies_) SSL_set_verify(ssl_, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, Verify);
  }

  ~OpenSslStream() override { SSL_free(ssl_); }

  Opened Open(std::string_view input, std::span<char> plain, std::string& wire) override {
    input_ = input;
    wire_ = &wire;
    Opened opened;
    do {
      std::size_t count = 0;
      const std::span<char> room = plain.subspan(opened.bytes);
      if (SSL_read_ex(ssl_, room.data(), room.size(), &count) != 1) {
        opened.end = Stopped();
        break;
      }
      opened.bytes += count;
    } while (!input_.empty());
    established_ = established_ || SSL_is_init_finished(ssl_) == 1;
    return opened;
  }

  absl::Status Seal(std::string_view plain, std::string& wire) override {
    wire_ = &wire;
    std::size_t count = 0;
    if (SSL_write_ex(ssl_, plain.data(), plain.size(), &count) == 1) return absl::OkStatus();
    return absl::UnavailableError("TLS: " + TakeOpenSslError());
  }

  void SayGoodbye(std::string& wire) override {
    wire_ = &wire;
    if (SSL_shutdown(ssl_) < 0) ERR_clear_error();
  }

  bool established() const override { return established_; }

  std::string certificate_name() const override {
    return options_.client_cert_auth && verified() ? CommonNameOf(*verified()) : "";
  }

  bool Covers(const std::string& host) const override {
    return verified() && CoversHost(*verified(), host);
  }

  std::optional<std::vector<std::string>> dns_names() const override {
    if (!verified()) return std::nullopt;
    const Owned<GENERAL_NAMES> all(static_cast<GENERAL_NAMES*>(
        X509_get_ext_d2i(verified(), NID_subject_alt_name, nullptr, nullptr)));
    std::vector<std::string> names;
    bool has_address = false;
    for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
      int type = 0;
      const auto* text = static_cast<const ASN1_STRING*>(
          GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(all.get(), i), &type));
      has_address |= type == GEN_IPADD;
      if (type == GEN_DNS) names.emplace_back(text->data, text->data + text->length);
    }
    if (names.empty() && !has_address) return std::nullopt;
    return names;
  }

 private:
  static OpenSslStream& Of(BIO* bio) { return *static_cast<OpenSslStream*>(BIO_get_data(bio)); }

  // OpenSSL's memory BIOs would each keep a copy, in a buffer that never shrinks.
  static BIO_METHOD* MakeBioMethod() {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "watchkv");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* out, std::size_t room, std::size_t* count) {
      std::string_view& input = Of(bio).input_;
      input.remove_prefix(*count = input.copy(out, room));
      *count == 0 ? BIO_set_retry_read(bio) : BIO_clear_retry_flags(bio);
      return *count == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(method, [](BIO* bio, const char* in, std::size_t size, std::size_t* n) {
      Of(bio).wire_->append(in, *n = size);
      return 1;
    });
    BIO_meth_set_ctrl(
        method, [](BIO*, int command, auto, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }

  // Called for each certificate of the chain, the leaf last.
  static int Verify(int trusted, X509_STORE_CTX* chain) {
    const auto* ssl =
        static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
    auto& self = *static_cast<OpenSslStream*>(SSL_get_app_data(ssl));
    X509& leaf = *X509_STORE_CTX_get0_cert(chain);
    std::string why;
    if (trusted == 0) {
      why = X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
    } else if (self.IsRevoked(*X509_STORE_CTX_get_current_cert(chain))) {
      X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REVOKED);
      why = "certificate revoked";
    } else if (X509_STORE_CTX_get_error_depth(chain) == 0 && !self.IsAllowed(leaf)) {
      X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
      why = "its name is not among those allowed";
    } else {
      return 1;
    }
    self.refusal_ = "refusing the certificate of " + Quoted(CommonNameOf(leaf)) + ": " + why;
    return 0;
  }

  void ExpectHost(const std::string& host) {
    X509_VERIFY_PARAM* checks = SSL_get0_param(ssl_);
    X509_VERIFY_PARAM_set_hostflags(checks, kHostCheckFlags);
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1) return;
    X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size());
    SSL_set_tlsext_host_name(ssl_, host.c_str());
    ERR_clear_error();
  }

  // By serial number alone, as in etcd: the file is trusted as the authorities' file is.
  bool IsRevoked(const X509& certificate) const {
    return revoked_ && std::ranges::any_of(*revoked_, [&](const Owned<X509_CRL>& list) {
             X509_REVOKED* entry = nullptr;
             return X509_CRL_get0_by_serial(list.get(), &entry,
                                            X509_get0_serialNumber(&certificate)) == 1;
           });
  }

  bool IsAllowed(X509& leaf) const {
    if (!options_.allowed_cns.empty()) {
      return std::ranges::count(options_.allowed_cns, CommonNameOf(leaf)) != 0;
    }
    return options_.allowed_hostnames.empty() ||
           std::ranges::any_of(options_.allowed_hostnames,
                               [&leaf](const std::string& host) { return CoversHost(leaf, host); });
  }

  X509* verified() const { return verifies_ ? SSL_get0_peer_certificate(ssl_) : nullptr; }

  // Why a read gave nothing. OK if it only needs more input.
  absl::Status Stopped() {
    if (SSL_want_read(ssl_)) return absl::OkStatus();
    if (SSL_get_error(ssl_, 0) == SSL_ERROR_ZERO_RETURN) {
      return absl::UnavailableError("closed by the other side");
    }
    const int reason = ERR_GET_REASON(ERR_peek_error());
    std::string why = TakeOpenSslError();
    if (!refusal_.empty()) {
      why = refusal_;
    } else if (reason == SSL_R_WRONG_VERSION_NUMBER && !established_) {
      why = "the other side does not speak TLS";
    } else if (reason >= SSL_AD_REASON_OFFSET) {
      why = "refused by the other side: " + why;
    }
    return absl::UnauthenticatedError("TLS: " + why);
  }

  const TlsOptions& options_;
  const std::shared_ptr<const RevocationLists> revoked_;
  SSL* const ssl_;
  // Only during a call.
  std::string_view input_;
  std::string* wire_ = nullptr;
  std::string refusal_;
  bool verifies_ = false;
  bool established_ = false;
};

}  // namespace

std::unique_ptr<TlsStream> MakeTlsStream(SSL_CTX& context, const TlsOptions& options,
                                         std::shared_ptr<const RevocationLists> revoked,
                                         const std::string* host) {
  return std::make_unique<OpenSslStream>(context, options, std::move(revoked), host);
}

}  // namespace watchkv::net
