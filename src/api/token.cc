#include "api/token.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "base/check.h"
#include "base/wire.h"

namespace watchkv::api {
namespace {

using Mac = std::array<unsigned char, 32>;

Mac MacOf(std::string_view bytes, std::string_view key) {
  Mac mac{};
  WATCHKV_CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), mac.data(),
                     nullptr) != nullptr);
  return mac;
}

std::string BytesOf(const Mac& mac) { return {mac.begin(), mac.end()}; }

}  // namespace

std::string NewTokenSecret() {
  Mac secret{};
  WATCHKV_CHECK(RAND_priv_bytes(secret.data(), secret.size()) == 1);
  return BytesOf(secret);
}

std::string SignToken(const internal::Token& token, const std::string& secret) {
  const std::string encoded = token.SerializeAsString();
  return absl::WebSafeBase64Escape(encoded + BytesOf(MacOf(encoded, secret)));
}

std::optional<internal::Token> VerifyToken(std::string_view text, const std::string& secret) {
  constexpr std::size_t kLongestToken = 256;
  std::string bytes;
  if (secret.empty() || text.size() > kLongestToken ||
      !absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes) ||
      bytes.size() < sizeof(Mac)) {
    return std::nullopt;
  }
  const std::string_view encoded(bytes.data(), bytes.size() - sizeof(Mac));
  internal::Token token;
  if (CRYPTO_memcmp(MacOf(encoded, secret).data(), &bytes[encoded.size()], sizeof(Mac)) != 0 ||
      !wire::Parse(encoded, token)) {
    return std::nullopt;
  }
  return token;
}

std::string TicketScopeOf(const v1::WatchRequest& request) {
  if (request.mode() == v1::WatchRequest::SYNC) return "";
  v1::WatchRequest selection;
  *selection.mutable_selectors() = request.selectors();
  return BytesOf(MacOf(selection.SerializeAsString(), "ticket"));
}

}  // namespace watchkv::api
