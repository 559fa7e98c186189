// etcd's Auth service, apart from Authenticate.
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "api/handler.h"
#include "api/hashing.h"
#include "api/methods.h"
#include "api/token.h"
#include "base/log.h"
#include "state/password.h"

namespace watchkv::api {
namespace {

namespace pb = etcdserverpb;

constexpr std::size_t kLongestAccountName = 1024;

absl::Status CheckNameLength(const std::string& name) {
  if (name.size() <= kLongestAccountName) return absl::OkStatus();
  return Invalid(fmt::format("a name has at most {} bytes", kLongestAccountName));
}

template <typename Request>
absl::Status CheckChange(const Request&) {
  return absl::OkStatus();
}

absl::Status CheckChange(const pb::AuthUserAddRequest& request) {
  return request.name().empty() ? Refuse(Refusal::kNoUserGiven) : CheckNameLength(request.name());
}

absl::Status CheckChange(const pb::AuthRoleAddRequest& request) {
  if (request.name().empty()) return absl::InvalidArgumentError("etcdserver: role name is empty");
  return CheckNameLength(request.name());
}

absl::Status CheckChange(const pb::AuthRoleGrantPermissionRequest& request) {
  if (!request.has_perm()) return absl::InvalidArgumentError("etcdserver: permission not given");
  const authpb::Permission& permission = request.perm();
  const bool valid = !permission.key().empty() && !RangeOf(permission).empty() &&
                     authpb::Permission::Type_IsValid(permission.permtype());
  return valid ? absl::OkStatus() : Refuse(Refusal::kInvalidAuthChange);
}

// The user and the role that a change is about, for the log.
template <typename Request>
std::string NamesIn(const Request& request) {
  std::string names;
  if constexpr (requires { request.name(); }) names += ' ' + Quoted(request.name());
  if constexpr (requires { request.user(); }) names += ' ' + Quoted(request.user());
  if constexpr (requires { request.role(); }) names += ' ' + Quoted(request.role());
  return names;
}

// `kField` is the request's place in internal.AuthChange.
template <typename Request, internal::AuthChange::KindCase kField>
class AuthChangeHandler final : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 private:
  void OnRequest(Request request, std::string_view) override {
    if (const absl::Status valid = CheckChange(request); !valid.ok()) return this->Fail(valid);
    request.DiscardUnknownFields();
    if constexpr (requires { request.password(); }) {
      HashThenChange(std::move(request));
    } else {
      Change(request);
    }
  }

  void HashThenChange(Request request) {
    const std::string password = std::exchange(*request.mutable_password(), {});
    const std::string given_hash = std::exchange(*request.mutable_hashedpassword(), {});
    if (password.empty() && !given_hash.empty()) {
      std::string& hash = *request.mutable_hashedpassword();
      if (absl::Base64Unescape(given_hash, &hash) && state::IsBcryptHash(hash)) {
        return Change(request);
      }
      return this->Fail(Invalid("hashedPassword is not a bcrypt hash in base64"));
    }
    // As in etcd, a user can be added with the empty password, but changing to it locks them out.
    bool wants_none = password.empty();
    if constexpr (requires { request.options(); }) wants_none = request.options().no_password();
    if (wants_none) return Change(request);
    const int cost = this->context_.settings.bcrypt_cost;
    RunHasher<std::string>(
        this->context_, this->call_, [=] { return state::HashPassword(password, cost); },
        [this, request = std::move(request)](Result<std::string> hash) mutable {
          if (!hash.ok()) return this->Fail(hash.status());
          request.set_hashedpassword(*std::move(hash));
          Change(request);
        });
  }

  void Change(const Request& request) {
    internal::AuthChange extras;
    if (kField == internal::AuthChange::kEnable) extras.set_secret(NewTokenSecret());
    std::string change = extras.SerializeAsString();
    wire::AppendBytes(change, kField, request.SerializeAsString());
    const state::User* caller = this->gate().policy().FindUser(this->sender().user);
    std::string line = fmt::format(
        "auth: {}{}{}", internal::AuthChange::descriptor()->FindFieldByNumber(kField)->name(),
        NamesIn(request), caller ? " by " + Quoted(caller->name()) : "");
    this->Submit(internal::Command::kChangeAuth, change, Growth::kNone,
                 [this, line = std::move(line)](Result<state::Reply> reply) {
                   if (reply.ok()) LogInfo(line);
                   this->Answer(std::move(reply));
                 });
  }
};

Result<pb::AuthStatusResponse> Consult(const state::Policy& policy, const pb::AuthStatusRequest&) {
  pb::AuthStatusResponse response;
  response.set_enabled(policy.settings.enabled());
  response.set_authrevision(policy.settings.revision());
  return response;
}

Result<pb::AuthUserGetResponse> Consult(const state::Policy& policy,
                                        const pb::AuthUserGetRequest& request) {
  const state::User* user = policy.FindUser(request.name());
  if (!user) return Refuse(Refusal::kUserNotFound);
  pb::AuthUserGetResponse response;
  *response.mutable_roles() = user->row.account().roles();
  return response;
}

Result<pb::AuthUserListResponse> Consult(const state::Policy& policy,
                                         const pb::AuthUserListRequest&) {
  pb::AuthUserListResponse response;
  for (const auto& [name, user] : policy.users) response.add_users(name);
  return response;
}

Result<pb::AuthRoleGetResponse> Consult(const state::Policy& policy,
                                        const pb::AuthRoleGetRequest& request) {
  const authpb::Role* role = policy.FindRole(request.role());
  if (!role) return Refuse(Refusal::kRoleNotFound);
  pb::AuthRoleGetResponse response;
  if (role->name() == state::kRoot) {
    authpb::Permission& everything = *response.add_perm();
    everything.set_permtype(authpb::Permission::READWRITE);
    everything.set_range_end(std::string(1, '\0'));
  } else {
    *response.mutable_perm() = role->keypermission();
  }
  return response;
}

Result<pb::AuthRoleListResponse> Consult(const state::Policy& policy,
                                         const pb::AuthRoleListRequest&) {
  pb::AuthRoleListResponse response;
  for (const auto& [name, role] : policy.roles) response.add_roles(name);
  return response;
}

template <typename Request>
class AuthQueryHandler final : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 private:
  void OnRequest(Request request, std::string_view) override {
    const auto response = Consult(this->gate().policy(), request);
    response.ok() ? this->AnswerNow(*response) : this->Fail(response.status());
  }
};

bool ThatUser(const Rights& rights, const pb::AuthUserGetRequest& request) {
  return rights.user() && rights.user()->name() == request.name();
}

bool RoleHolder(const Rights& rights, const pb::AuthRoleGetRequest& request) {
  return rights.user() && rights.user()->HasRole(request.role());
}

template <typename Request, internal::AuthChange::KindCase kField>
Method AuthChangeMethod(std::string_view name, std::string_view path) {
  return Method::Of<AuthChangeHandler<Request, kField>, RootOnly>(kAuthService, name, {path});
}

template <typename Request, Access<Request> kAccess>
Method AuthQueryMethod(std::string_view name, std::string_view path) {
  return Method::Of<AuthQueryHandler<Request>, kAccess>(kAuthService, name, {path});
}

}  // namespace

std::vector<Method> AuthMethods() {
  using enum internal::AuthChange::KindCase;
  return {AuthChangeMethod<pb::AuthEnableRequest, kEnable>("AuthEnable", "/v3/auth/enable"),
          AuthChangeMethod<pb::AuthDisableRequest, kDisable>("AuthDisable", "/v3/auth/disable"),
          AuthQueryMethod<pb::AuthStatusRequest, Anyone>("AuthStatus", "/v3/auth/status"),
          AuthChangeMethod<pb::AuthUserAddRequest, kAddUser>("UserAdd", "/v3/auth/user/add"),
          AuthQueryMethod<pb::AuthUserGetRequest, ThatUser>("UserGet", "/v3/auth/user/get"),
          AuthQueryMethod<pb::AuthUserListRequest, RootOnly>("UserList", "/v3/auth/user/list"),
          AuthChangeMethod<pb::AuthUserDeleteRequest, kDeleteUser>("UserDelete",
                                                                   "/v3/auth/user/delete"),
          AuthChangeMethod<pb::AuthUserChangePasswordRequest, kChangePassword>(
              "UserChangePassword", "/v3/auth/user/changepw"),
          AuthChangeMethod<pb::AuthUserGrantRoleRequest, kGrantRole>("UserGrantRole",
                                                                     "/v3/auth/user/grant"),
          AuthChangeMethod<pb::AuthUserRevokeRoleRequest, kRevokeRole>("UserRevokeRole",
                                                                       "/v3/auth/user/revoke"),
          AuthChangeMethod<pb::AuthRoleAddRequest, kAddRole>("RoleAdd", "/v3/auth/role/add"),
          AuthQueryMethod<pb::AuthRoleGetRequest, RoleHolder>("RoleGet", "/v3/auth/role/get"),
          AuthQueryMethod<pb::AuthRoleListRequest, RootOnly>("RoleList", "/v3/auth/role/list"),
          AuthChangeMethod<pb::AuthRoleDeleteRequest, kDeleteRole>("RoleDelete",
                                                                   "/v3/auth/role/delete"),
          AuthChangeMethod<pb::AuthRoleGrantPermissionRequest, kGrantPermission>(
              "RoleGrantPermission", "/v3/auth/role/grant"),
          AuthChangeMethod<pb::AuthRoleRevokePermissionRequest, kRevokePermission>(
              "RoleRevokePermission", "/v3/auth/role/revoke")};
}

}  // namespace watchkv::api
