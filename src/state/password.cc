#include "state/password.h"

#include <crypt.h>
#include <openssl/crypto.h>

#include <array>
#include <memory>
#include <optional>

namespace watchkv::state {
namespace {

constexpr std::size_t kLongestPassword = 72;
constexpr std::size_t kBcryptHashBytes = 60;

std::optional<std::string> Crypt(const std::string& password, const char* setting) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* hash = crypt_rn(password.c_str(), setting, scratch.get(), sizeof(crypt_data));
  return hash ? std::optional<std::string>(hash) : std::nullopt;
}

bool BcryptTakesAllOf(const std::string& password) {
  return password.size() <= kLongestPassword && password.find('\0') == std::string::npos;
}

}  // namespace

Result<std::string> HashPassword(const std::string& password, int cost) {
  if (!BcryptTakesAllOf(password)) {
    return Invalid("a password has at most 72 bytes, and no zero byte");
  }
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> salt{};
  if (crypt_gensalt_rn("$2b$", cost, nullptr, 0, salt.data(), salt.size())) {
    if (auto hash = Crypt(password, salt.data())) return *std::move(hash);
  }
  return absl::ErrnoToStatus(errno, "watchkv: cannot hash the password");
}

bool PasswordFits(const std::string& password, const std::string& hash, int cost) {
  if (!BcryptTakesAllOf(password) || !IsBcryptHash(hash)) {
    // Each failure is logged, so none may be cheap enough to flood the log with.
    HashPassword("", cost).IgnoreError();
    return false;
  }
  const std::optional<std::string> again = Crypt(password, hash.c_str());
  return again && again->size() == hash.size() &&
         CRYPTO_memcmp(again->data(), hash.data(), hash.size()) == 0;
}

bool IsBcryptHash(const std::string& text) {
  return text.size() == kBcryptHashBytes && text.starts_with("$2") &&
         crypt_checksalt(text.c_str()) != CRYPT_SALT_INVALID;
}

}  // namespace watchkv::state
