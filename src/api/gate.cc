#include "api/gate.h"

#include <absl/strings/match.h>

#include "api/admission.h"
#include "api/token.h"
#include "base/random_id.h"

namespace watchkv::api {
namespace {

// How soon an idle stream ends after losing its permission. A busy one ends before it next sends.
constexpr auto kPolicyLookInterval = std::chrono::milliseconds(200);

std::string_view TokenIn(const net::Call& call) {
  constexpr absl::string_view kScheme = "Bearer ";
  std::string_view token = call.metadata("token");
  if (token.empty()) token = call.metadata("authorization");
  const bool has_scheme = absl::StartsWithIgnoreCase({token.data(), token.size()}, kScheme);
  return has_scheme ? token.substr(kScheme.size()) : token;
}

}  // namespace

Gate::Gate(Context& context)
    : context_(context),
      policy_(context.replica.machine().auth().Share()),
      next_look_(context.loop) {}

void Gate::Refresh() {
  // Whoever asked may still be looking at the old one.
  context_.loop.Post([old = std::move(policy_)] {});
  policy_ = context_.replica.machine().auth().Share();
  passes_.clear();
  ++era_;
}

state::Rights Gate::Admit(const net::Call& call, std::string_view scope) {
  return Identify(call, scope, /*is_new=*/true);
}

state::Rights Gate::Recall(const net::Call& call, std::string_view scope) {
  return Identify(call, scope, /*is_new=*/false);
}

state::Rights Gate::Identify(const net::Call& call, std::string_view scope, bool is_new) {
  const state::Policy& now = policy();
  const auto as = [&](const state::User* user, Refusal refusal = Refusal::kPermissionDenied) {
    return state::Rights(context_.replica.machine(), now, user, refusal);
  };
  if (now.users.empty()) return as(nullptr);
  const std::string_view token = now.settings.enabled() ? TokenIn(call) : "";
  if (token.empty()) {
    const std::string_view name = call.certificate_name();
    return name.empty() ? as(nullptr, Refusal::kNoUserGiven) : as(now.FindUser(name));
  }
  Pass* pass = FindPass(token);
  if (pass && !pass->scope.empty() && pass->scope != scope) return as(nullptr);
  if (!pass || (is_new && !Use(*pass))) return as(nullptr, Refusal::kInvalidToken);
  return as(pass->user);
}

bool Gate::HasToken(const net::Call& call) { return !TokenIn(call).empty(); }

bool Gate::HasTicket(const net::Call& call) {
  const Pass* pass = policy().settings.enabled() ? FindPass(TokenIn(call)) : nullptr;
  return pass && !pass->scope.empty();
}

Gate::Pass* Gate::FindPass(std::string_view token) {
  const absl::string_view text(token.data(), token.size());
  if (const auto known = passes_.find(text); known != passes_.end()) return &known->second;
  const std::optional<internal::Token> said = VerifyToken(token, policy_->settings.secret());
  const state::User* user = said ? policy_->FindUser(said->user()) : nullptr;
  if (!user || user->row.password_revision() != said->password_revision()) return nullptr;
  if (passes_.size() >= kMaxPasses) passes_.clear();
  return &(passes_[text] = {user, said->life().id(), said->life().until_unix_ms(), said->scope()});
}

bool Gate::Use(Pass& pass) {
  const std::int64_t now = node::UnixMilliseconds();
  const std::int64_t owed = now + context_.settings.token_ttl.count();
  if (pass.until_unix_ms >= owed) return true;
  pass.until_unix_ms =
      std::max(pass.until_unix_ms, context_.replica.machine().token_lives().EndOf(pass.id));
  if (pass.until_unix_ms >= owed) return true;
  if (pass.until_unix_ms < now) return false;
  internal::TokenLife life;
  life.set_id(pass.id);
  life.set_until_unix_ms(pass.until_unix_ms = EndOfLifeFrom(now));
  SubmitOwn(context_, internal::Command::kExtendToken, life.SerializeAsString());
  return true;
}

std::int64_t Gate::EndOfLifeFrom(std::int64_t now_unix_ms) const {
  const std::int64_t ttl = context_.settings.token_ttl.count();
  return now_unix_ms + ttl + ttl / 10;
}

std::string Gate::NewToken(const state::User& user, const std::string& scope) {
  internal::Token token;
  token.mutable_life()->set_id(RandomId());
  token.mutable_life()->set_until_unix_ms(EndOfLifeFrom(node::UnixMilliseconds()));
  token.set_user(user.row.id());
  token.set_password_revision(user.row.password_revision());
  token.set_scope(scope);
  return SignToken(token, policy_->settings.secret());
}

void Gate::Follow(Follower& follower) {
  followers_.insert(&follower);
  if (!next_look_.running()) next_look_.Start(kPolicyLookInterval, [this] { TellFollowers(); });
}

void Gate::TellFollowers() {
  if (const std::uint64_t now = era(); std::exchange(era_told_, now) != now) {
    for (Follower* follower : std::vector(followers_.begin(), followers_.end())) {
      if (followers_.contains(follower)) follower->OnPolicyChange();
    }
  }
  if (!followers_.empty()) next_look_.Start(kPolicyLookInterval, [this] { TellFollowers(); });
}

}  // namespace watchkv::api
