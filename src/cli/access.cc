#include "cli/access.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <grpc/support/log.h>
#include <openssl/evp.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "client/endpoint.h"

namespace watchkv::cli {
namespace {

constexpr char kEndpointsVariable[] = "WATCHKV_ENDPOINTS";
constexpr char kCaVariable[] = "WATCHKV_CACERT";
constexpr char kCertVariable[] = "WATCHKV_CERT";
constexpr char kPrivateKeyVariable[] = "WATCHKV_CERT_KEY";
constexpr char kSkipVerifyVariable[] = "WATCHKV_INSECURE_SKIP_TLS_VERIFY";
constexpr char kUserVariable[] = "WATCHKV_USER";
constexpr char kPasswordVariable[] = "WATCHKV_PASSWORD";

std::optional<std::string> FlagOrVariable(const std::optional<std::string>& flag,
                                          const char* variable) {
  const char* value = std::getenv(variable);
  return flag || value == nullptr || *value == '\0' ? flag : value;
}

absl::StatusOr<std::string> AskPassword(const std::string& user) {
  // With no terminal OpenSSL would read stdin, which may hold a value.
  if (!std::ifstream("/dev/tty")) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no terminal to ask for the password of ", user, "; set ", kPasswordVariable));
  }
  std::array<char, 1024> password{};
  const std::string prompt = absl::StrCat("Password for ", Escape(user), ": ");
  if (EVP_read_pw_string(password.data(), password.size() - 1, prompt.c_str(), /*verify=*/0) != 0) {
    return absl::InvalidArgumentError("no password was entered");
  }
  return std::string(password.data());
}

absl::StatusOr<LoginOptions> ResolveLogin(const AccessFlags& flags) {
  const std::string user = FlagOrVariable(flags.user, kUserVariable).value_or("");
  if (user.empty()) {
    if (flags.password) return absl::InvalidArgumentError("--password needs --user");
    return LoginOptions();
  }
  const std::optional<std::string> password = FlagOrVariable(flags.password, kPasswordVariable);
  // Beside a password of its own rank, a colon is a part of the name.
  const bool whole = flags.password || (password && !flags.user);
  if (const size_t colon = user.find(':'); colon != user.npos && !whole) {
    if (colon == 0) return absl::InvalidArgumentError("--user needs a name before its colon");
    return LoginOptions{user.substr(0, colon), user.substr(colon + 1)};
  }
  const absl::StatusOr<std::string> known = password ? *password : AskPassword(user);
  if (!known.ok()) return known.status();
  return LoginOptions{user, *known};
}

// The child may change its folder.
std::string AbsolutePath(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).string();
}

}  // namespace

absl::StatusOr<ClientOptions> ResolveAccess(const AccessFlags& flags) {
  ClientOptions options;
  if (const auto urls = FlagOrVariable(flags.endpoints, kEndpointsVariable)) {
    options.endpoints = absl::StrSplit(*urls, ',');
  }
  TlsOptions& tls = options.tls;
  tls.ca_file = FlagOrVariable(flags.ca_file, kCaVariable).value_or("");
  tls.cert_file = FlagOrVariable(flags.cert_file, kCertVariable).value_or("");
  tls.key_file = FlagOrVariable(flags.key_file, kPrivateKeyVariable).value_or("");
  if (!absl::SimpleAtob(FlagOrVariable({}, kSkipVerifyVariable).value_or("false"),
                        &tls.insecure_skip_verify)) {
    return absl::InvalidArgumentError(absl::StrCat(kSkipVerifyVariable, " must be true or false"));
  }
  tls.insecure_skip_verify |= flags.insecure_skip_verify;
  if (tls.cert_file.empty() != tls.key_file.empty()) {
    return absl::InvalidArgumentError("--cert and --key must be given together");
  }
  if (absl::Status status = ParseEndpoints(options.endpoints, tls).status(); !status.ok()) {
    return status;
  }
  absl::StatusOr<LoginOptions> login = ResolveLogin(flags);
  if (!login.ok()) return login.status();
  options.login = *std::move(login);
  return options;
}

std::map<std::string, std::string> AccessVariables(const ClientOptions& options) {
  const auto& [user, password] = options.login;
  return {{kEndpointsVariable, absl::StrJoin(options.endpoints, ",")},
          {kCaVariable, AbsolutePath(options.tls.ca_file)},
          {kCertVariable, AbsolutePath(options.tls.cert_file)},
          {kPrivateKeyVariable, AbsolutePath(options.tls.key_file)},
          {kSkipVerifyVariable, options.tls.insecure_skip_verify ? "true" : ""},
          {kUserVariable, password.empty() && !user.empty() ? user + ":" : user},
          {kPasswordVariable, password}};
}

void SilenceGrpc() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

}  // namespace watchkv::cli
