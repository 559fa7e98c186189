// Where the store is and who we are to it, from flags and variables.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>

#include "watchkv/client.h"

namespace watchkv::cli {

// The flags as given. What is unset is then taken from its variable.
struct AccessFlags {
  std::optional<std::string> endpoints;
  std::optional<std::string> ca_file;
  std::optional<std::string> cert_file;
  std::optional<std::string> key_file;
  bool insecure_skip_verify = false;
  // NAME[:PASSWORD]
  std::optional<std::string> user;
  std::optional<std::string> password;
};

// Checks them, and asks on the terminal for a password that is missing.
absl::StatusOr<ClientOptions> ResolveAccess(const AccessFlags& flags);

// The variables that give a `watchkv` in a child process the same access. Empty is unset.
std::map<std::string, std::string> AccessVariables(const ClientOptions& options);

// Keeps grpc++'s own account of a failure, which ours explains, off stderr.
void SilenceGrpc();

}  // namespace watchkv::cli
