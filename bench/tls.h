#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace watchkv::bench {

// A new self-signed P-256 certificate for 127.0.0.1, as PEM files, and a client's trust in it.
class Certificate {
 public:
  explicit Certificate(const std::filesystem::path& folder);

  const std::string& cert_file() const { return cert_file_; }
  const std::string& key_file() const { return key_file_; }
  ssl_ctx_st* client_context() const { return context_.get(); }

 private:
  std::string cert_file_;
  std::string key_file_;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

// A client's side of one connection. Once set up it works on memory, so that the channel makes as
// few system calls as without TLS.
class TlsSession {
 public:
  // Shakes hands on a blocking socket, for HTTP/2.
  TlsSession(const Certificate& certificate, int socket);

  // Appends to `sealed`.
  void Encrypt(std::string_view plain, std::string& sealed);
  void Decrypt(std::string_view sealed, const std::function<void(std::string_view)>& receive);

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace watchkv::bench
