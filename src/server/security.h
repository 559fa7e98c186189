#pragma once

#include <memory>

#include "disk/file.h"
#include "net/tls_context.h"
#include "server/addresses.h"
#include "server/config.h"

namespace watchkv::server {

// The server's two sets of certificates.
class Security {
 public:
  Security(const Config& config, const disk::Path& data_dir);

  // Reads the files that the flags name.
  absl::Status LoadGiven();
  // Makes or reads the self-signed ones. The data folder must be open.
  absl::Status LoadAutomatic(const Addresses& addresses);

  net::TlsContext& for_clients() { return clients_; }
  // For both net::LinkListener and net::Dial, which use it only where a URL asks for TLS.
  net::TlsContext& for_peers() { return peers_; }

 private:
  const int years_;
  net::TlsContext clients_;
  net::TlsContext peers_;
};

}  // namespace watchkv::server
