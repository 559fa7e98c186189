#include "backup/sha256.h"

#include <openssl/evp.h>

#include "base/check.h"

namespace watchkv::backup {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  WATCHKV_CHECK(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Add(std::string_view bytes) {
  WATCHKV_CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::Finish() {
  std::string digest(kBytes, '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  WATCHKV_CHECK(EVP_DigestFinal_ex(context_.get(), out, nullptr) == 1);
  return digest;
}

}  // namespace watchkv::backup
