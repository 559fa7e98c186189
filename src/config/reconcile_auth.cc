#include <absl/strings/str_split.h>

#include <map>

#include "base/log.h"
#include "config/reconcile.h"

namespace watchkv::config {
namespace {

// People choose jwt for tokens that every member accepts, which ours are. Only tokens that some
// other service signs are beyond us.
absl::Status SetTokenKind(const Setting& setting, Options& options) {
  const std::vector<std::string> parts = absl::StrSplit(setting.text, ',');
  if (parts.front() == "simple") return absl::OkStatus();
  if (parts.front() != "jwt") {
    return setting.Fault("expected simple or jwt, got " + Quoted(parts.front()));
  }
  std::map<std::string, std::string> given;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    given.insert(absl::StrSplit(parts[i], absl::MaxSplits('=', 1)));
  }
  if (!given.contains("priv-key")) {
    return setting.Fault(
        "with no priv-key, another service signs the tokens, and watchkv accepts only its own; use "
        "client certificates");
  }
  if (const auto ttl = given.find("ttl"); ttl != given.end()) {
    const Result<Value> parsed = Parse({Type::kDuration}, ttl->second);
    const std::chrono::nanoseconds life(parsed.ok() ? std::get<std::int64_t>(*parsed) : 0);
    if (life < std::chrono::seconds(1)) {
      return setting.Fault("expected a ttl of at least 1s, got " + Quoted(ttl->second));
    }
    options.server.auth_token_ttl = std::chrono::floor<std::chrono::milliseconds>(life);
  }
  options.warnings.push_back(
      setting.origin +
      ": tokens are signed and work on every member, but are not JWTs; the keys go unused");
  return absl::OkStatus();
}

}  // namespace

absl::Status ReconcileAuth(const Draft& draft, const Settings& settings, Options& options) {
  constexpr std::int64_t kLeastCost = 4;
  constexpr std::int64_t kMostCost = 31;
  // As in etcd, a TTL of zero and a cost out of range mean the default.
  if (draft.token_ttl_seconds > 0) {
    options.server.auth_token_ttl = std::chrono::seconds(draft.token_ttl_seconds);
  }
  if (draft.bcrypt_cost >= kLeastCost && draft.bcrypt_cost <= kMostCost) {
    options.server.bcrypt_cost = static_cast<int>(draft.bcrypt_cost);
  } else {
    options.warnings.emplace_back("the bcrypt cost must be from 4 to 31; using the default");
  }
  const Setting* kind = Find(settings, "auth-token");
  return kind ? SetTokenKind(*kind, options) : absl::OkStatus();
}

}  // namespace watchkv::config
