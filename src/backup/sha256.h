#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace watchkv::backup {

class Sha256 {
 public:
  static constexpr std::size_t kBytes = 32;

  Sha256();

  void Add(std::string_view bytes);
  // Add nothing after it.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace watchkv::backup
