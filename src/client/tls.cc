#include "client/tls.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace watchkv::inline client {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kMaxPemBytes = 4 << 20;
constexpr std::chrono::seconds kProbeTimeout{1};
constexpr std::string_view kHttp2Preface{"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", 33};
constexpr std::array<unsigned char, 3> kHttp2Alpn{2, 'h', '2'};

absl::Status Unusable(const std::string& path, const std::string& why) {
  return absl::InvalidArgumentError(absl::StrCat("cannot use \"", path, "\": ", why));
}

absl::Status ReadPem(const std::string& path, std::string& text) {
  if (path.empty()) return absl::OkStatus();
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 4096> piece; file && text.size() <= kMaxPemBytes;) {
    text.append(piece.data(), file.read(piece.data(), piece.size()).gcount());
  }
  if (text.size() > kMaxPemBytes) return Unusable(path, "it is over 4 MiB");
  if (!file.eof()) return Unusable(path, std::generic_category().message(errno));
  if (text.find("-----BEGIN ") == text.npos) return Unusable(path, "it is not a PEM file");
  // Files joined with `cat` keep their byte order marks, and OpenSSL would skip the block after
  // one.
  text = absl::StrReplaceAll(text, {{"\xef\xbb\xbf", ""}});
  return absl::OkStatus();
}

// Empty for the system's. gRPC does not read the variable by which OpenSSL and Go name others.
std::string AuthoritiesFile(const TlsOptions& options) {
  const char* const named = std::getenv("SSL_CERT_FILE");
  return options.ca_file.empty() && named && !options.insecure_skip_verify ? named
                                                                           : options.ca_file;
}

absl::Status Load(const Pems& pems, const TlsOptions& options, asio::ssl::context& context) {
  error_code error;
  if (!pems.authorities.empty() &&
      context.add_certificate_authority(asio::buffer(pems.authorities), error)) {
    return Unusable(AuthoritiesFile(options), "it holds no certificate");
  }
  if (pems.certificate.empty()) return absl::OkStatus();
  if (context.use_certificate_chain(asio::buffer(pems.certificate), error)) {
    return Unusable(options.cert_file, "it holds no usable certificate: " + error.message());
  }
  // OpenSSL would ask the terminal.
  context.set_password_callback([](std::size_t, auto) { return std::string(); });
  if (context.use_private_key(asio::buffer(pems.key), asio::ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    return Unusable(options.key_file, absl::StrCat("it is not the unencrypted private key of \"",
                                                   options.cert_file, "\""));
  }
  return absl::OkStatus();
}

// How far a TLS connection gets.
class Probe {
 public:
  Probe(const Endpoint& endpoint, asio::ssl::context& context, bool verify, Deadline deadline)
      : stream_(io_, context) {
    SSL* ssl = stream_.native_handle();
    SSL_set_alpn_protos(ssl, kHttp2Alpn.data(), kHttp2Alpn.size());
    SSL_set1_host(ssl, endpoint.host.c_str());
    stream_.set_verify_mode(verify ? asio::ssl::verify_peer : asio::ssl::verify_none);
    // Each step that fails ends the probe, as the deadline does.
    const auto then = [this](auto next) {
      return [this, next](const error_code& error, const auto&... results) -> void {
        failure = error;
        if (!error) next(results...);
      };
    };
    // In TLS 1.3 a client learns that its certificate is refused only when it reads.
    const auto read = then([this, then](std::size_t) {
      stream_.async_read_some(asio::buffer(reply_), then([](std::size_t) {}));
    });
    const auto greet = then([this, read] {
      shook_hands = true;
      asio::async_write(stream_, asio::buffer(kHttp2Preface), read);
    });
    const auto shake = then([this, greet](const tcp::endpoint&) {
      connected = true;
      stream_.async_handshake(asio::ssl::stream_base::client, greet);
    });
    resolver_.async_resolve(endpoint.host, std::to_string(endpoint.port),
                            then([this, shake](const tcp::resolver::results_type& addresses) {
                              asio::async_connect(stream_.next_layer(), addresses, shake);
                            }));
    io_.run_until(deadline);
    verified = verify ? SSL_get_verify_result(ssl) : X509_V_OK;
    speaks_tls = SSL_get0_peer_certificate(ssl) != nullptr || verified != X509_V_OK ||
                 (failure.category() == asio::error::get_ssl_category() &&
                  ERR_GET_REASON(failure.value()) >= SSL_AD_REASON_OFFSET);
  }

  error_code failure;
  bool connected = false;
  bool speaks_tls = false;
  bool shook_hands = false;
  long verified = X509_V_OK;

 private:
  asio::io_context io_;
  tcp::resolver resolver_{io_};
  asio::ssl::stream<tcp::socket> stream_;
  std::array<char, 1> reply_{};
};

std::string WhyNotVerified(long result, const Endpoint& endpoint, const TlsOptions& options) {
  switch (result) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "has a certificate that is not for " + endpoint.host;
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has a certificate that has expired";
    default:
      return absl::StrCat(
          "has a certificate that is not trusted by ",
          options.ca_file.empty() ? "this system's CAs" : "the CA in \"" + options.ca_file + "\"",
          " (", X509_verify_cert_error_string(result), ")");
  }
}

}  // namespace

absl::StatusOr<Pems> ReadPems(const TlsOptions& options) {
  if (options.cert_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key must be given together");
  }
  Pems pems;
  absl::Status status = ReadPem(AuthoritiesFile(options), pems.authorities);
  status.Update(ReadPem(options.cert_file, pems.certificate));
  status.Update(ReadPem(options.key_file, pems.key));
  if (!status.ok()) return status;
  asio::ssl::context context(asio::ssl::context::tls_client);
  if (status = Load(pems, options, context); !status.ok()) return status;
  return pems;
}

std::string ExplainFailure(const Endpoint& endpoint, const TlsOptions& options, Deadline deadline) {
  if (endpoint.host.empty()) return "";
  asio::ssl::context context(asio::ssl::context::tls_client);
  const bool verify = endpoint.tls && !options.insecure_skip_verify;
  if (endpoint.tls) {
    const absl::StatusOr<Pems> pems = ReadPems(options);
    const absl::Status loaded = pems.ok() ? Load(*pems, options, context) : pems.status();
    if (!loaded.ok()) return absl::StrCat("was not tried: ", loaded.message());
    if (verify && pems->authorities.empty()) context.set_default_verify_paths();
  }
  const Probe probe(endpoint, context, verify, std::min(deadline, After(kProbeTimeout)));
  if (!endpoint.tls) return probe.speaks_tls ? "speaks TLS, so its address needs https://" : "";
  if (!probe.connected || !probe.failure) return "";
  if (!probe.speaks_tls) return "does not speak TLS, so its address needs http://";
  if (probe.verified != X509_V_OK) return WhyNotVerified(probe.verified, endpoint, options);
  const std::string why = absl::StrCat(" (", probe.failure.message(), ")");
  if (!probe.shook_hands && why.find("protocol version") != why.npos) {
    return "refused the TLS handshake" + why;
  }
  if (options.cert_file.empty()) return "demands a client certificate" + why;
  return absl::StrCat("refused the client certificate \"", options.cert_file, "\"", why);
}

}  // namespace watchkv::inline client
