#pragma once

#include <absl/status/status.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "net/tls_options.h"

namespace watchkv::net {

// One connection's TLS, as functions of bytes alone. What must go to the other side is appended
// to `wire`, also after a failure. Between calls it holds no buffer but a record that is cut short.
class TlsStream {
 public:
  struct Opened {
    std::size_t bytes = 0;
    // Why nothing will follow them.
    absl::Status end;
  };

  virtual ~TlsStream() = default;

  // Advances the handshake, and decrypts from `input` into `plain`, which must be larger by
  // kTlsRecordBytes.
  virtual Opened Open(std::string_view input, std::span<char> plain, std::string& wire) = 0;
  virtual absl::Status Seal(std::string_view plain, std::string& wire) = 0;
  virtual void SayGoodbye(std::string& wire) = 0;
  virtual bool established() const = 0;

  // These ask the other side's verified certificate. Without one, they give nothing.
  // The Common Name, and only under client_cert_auth.
  virtual std::string certificate_name() const = 0;
  virtual bool Covers(const std::string& host) const = 0;
  // Nothing if it has no alternative name at all, not even an IP address.
  virtual std::optional<std::vector<std::string>> dns_names() const = 0;
};

}  // namespace watchkv::net
