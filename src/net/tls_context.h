#pragma once

#include <memory>
#include <string>

#include "base/status.h"
#include "net/tls_options.h"

namespace watchkv::net {

class TlsStream;

// The certificates, authorities and rules of one set of TLS flags. Each new connection gets what
// the files hold at that moment; a file that is unusable then keeps its last good contents.
// Safe to share between threads, and must outlive its streams.
class TlsContext {
 public:
  explicit TlsContext(TlsOptions options);
  ~TlsContext();

  // Reads the files for the first time. Call it before the first connection.
  absl::Status Load();

  const TlsOptions& options() const { return options_; }

  Result<std::unique_ptr<TlsStream>> Accept();
  // The server's certificate must cover `host`.
  Result<std::unique_ptr<TlsStream>> Connect(const std::string& host);

 private:
  class Credentials;

  const TlsOptions options_;
  const std::unique_ptr<Credentials> credentials_;
};

}  // namespace watchkv::net
