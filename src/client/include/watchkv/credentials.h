#pragma once

#include <string>

namespace watchkv::inline client {

// PEM files. They are read for each new connection, so renewed ones are picked up.
struct TlsOptions {
  // Who signed the server's certificate. Empty: the system's authorities.
  std::string ca_file;
  // For a server that asks for a client certificate. Both or neither.
  std::string cert_file;
  std::string key_file;
  // Take any server's certificate, and so any impostor's.
  bool insecure_skip_verify = false;

  bool operator==(const TlsOptions&) const = default;
};

// With no user, the client does not log in; the server may know it by its certificate.
struct LoginOptions {
  std::string user;
  std::string password;
};

}  // namespace watchkv::inline client
