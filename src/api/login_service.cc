// The two calls that hand out tokens: etcd's Authenticate, and Tickets.Create.
#include "api/handler.h"
#include "api/hashing.h"
#include "api/methods.h"
#include "api/token.h"
#include "base/log.h"
#include "state/password.h"
#include "state/selectors.h"
#include "watchkv/v1/tickets.pb.h"

namespace watchkv::api {
namespace {

template <typename Request>
class TokenIssuer : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 protected:
  virtual void OnToken(const std::string& token) = 0;

  // `proven` is the user as the caller proved to be; that may have changed since.
  void Issue(const internal::User& proven, const std::string& scope) {
    const state::Policy& policy = this->gate().policy();
    if (!policy.settings.enabled()) return this->Fail(Refuse(Refusal::kAuthNotEnabled));
    const state::User* user = policy.FindUser(proven.id());
    if (!user || user->row.password_revision() != proven.password_revision()) {
      return this->Fail(Refuse(Refusal::kAuthFailed));
    }
    if (!policy.settings.secret().empty()) return OnToken(this->gate().NewToken(*user, scope));
    // A restored store gets its secret through the log, so that all members have the same one.
    internal::AuthChange change;
    change.set_secret(NewTokenSecret());
    SubmitOwn(this->context_, internal::Command::kChangeAuth, change.SerializeAsString(),
              this->WhileOpen([this, proven, scope](const Result<state::Reply>& reply) {
                reply.ok() ? Issue(proven, scope) : this->Fail(reply.status());
              }));
  }
};

class AuthenticateHandler final : public TokenIssuer<etcdserverpb::AuthenticateRequest> {
 public:
  using TokenIssuer::TokenIssuer;

 private:
  void OnRequest(etcdserverpb::AuthenticateRequest request, std::string_view) override {
    // More than any password has, and little to keep in the queue.
    constexpr std::size_t kMostBytesKept = 128;
    const state::Policy& policy = gate().policy();
    if (!policy.settings.enabled()) return Fail(Refuse(Refusal::kAuthNotEnabled));
    const state::User* user = policy.FindUser(request.name());
    const internal::User row = user ? user->row : internal::User();
    if (row.account().options().no_password()) {
      return Fail(absl::UnknownError(
          "auth: authentication failed, password was given for no password user"));
    }
    set_rechecks(false);
    RunHasher<bool>(
        context_, call_,
        [password = request.password().substr(0, kMostBytesKept), hash = row.account().password(),
         cost = context_.settings.bcrypt_cost] {
          return state::PasswordFits(password, hash, cost);
        },
        [this, row](const Result<bool>& fits) {
          if (!fits.ok()) return Fail(fits.status());
          if (*fits) return Issue(row, "");
          // A name that is nobody's is left out: it may be a password in the wrong field.
          LogWarning("auth: a login failed for " +
                     (row.id() != 0 ? Quoted(row.account().name()) : "an unknown user"));
          Fail(Refuse(Refusal::kAuthFailed));
        });
  }

  void OnToken(const std::string& token) override {
    etcdserverpb::AuthenticateResponse response;
    response.set_token(token);
    AnswerNow(response);
  }
};

class TicketHandler final : public TokenIssuer<v1::WatchRequest> {
 public:
  using TokenIssuer::TokenIssuer;

 private:
  void OnRequest(v1::WatchRequest request, std::string_view) override {
    const absl::Status valid = state::MakeSelection(request.selectors()).status();
    if (!valid.ok()) return Fail(valid);
    const std::string scope = TicketScopeOf(request);
    if (scope.empty()) return Fail(Invalid("there is no ticket for a sync watch"));
    const state::Policy& policy = gate().policy();
    if (!policy.settings.enabled()) return OnToken("");
    const state::User* user = policy.FindUser(sender().user);
    user ? Issue(user->row, scope) : Fail(Refuse(Refusal::kPermissionDenied));
  }

  void OnToken(const std::string& token) override {
    v1::Ticket response;
    response.set_ticket(token);
    Answer(response.SerializeAsString());
  }
};

}  // namespace

std::vector<Method> LoginMethods() {
  return {Method::Of<AuthenticateHandler, Anyone>(kAuthService, "Authenticate",
                                                  {"/v3/auth/authenticate"}),
          Method::Of<TicketHandler, AsPermitted>("watchkv.v1.Tickets", "Create",
                                                 {"/watchkv/v1/ticket"})};
}

}  // namespace watchkv::api
