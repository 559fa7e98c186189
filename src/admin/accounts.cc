#include "admin/accounts.h"

#include <absl/strings/match.h>

#include "etcd/auth.pb.h"
#include "state/password.h"

namespace watchkv::admin {
namespace {

Result<bool> HasAuthOn(Source& source) {
  const auto status = source.Ask<etcdserverpb::AuthStatusResponse>(
      "/etcdserverpb.Auth/AuthStatus", etcdserverpb::AuthStatusRequest());
  if (status.ok()) return status->enabled();
  if (!absl::IsUnimplemented(status.status())) return status.status();
  // etcd 3.4 tells it only by how it refuses a login. In doubt the copy is closed.
  const auto login = source.Ask<etcdserverpb::AuthenticateResponse>(
      "/etcdserverpb.Auth/Authenticate", etcdserverpb::AuthenticateRequest());
  return !absl::EndsWith(login.status().message(), "authentication is not enabled");
}

absl::Status ReadRoles(Source& source, Accounts& accounts) {
  WATCHKV_ASSIGN_OR_RETURN(const auto list,
                           source.Ask<etcdserverpb::AuthRoleListResponse>(
                               "/etcdserverpb.Auth/RoleList", etcdserverpb::AuthRoleListRequest()));
  for (const std::string& name : list.roles()) {
    authpb::Role& copy = accounts.roles.emplace_back();
    copy.set_name(name);
    // It allows everything, and the permission that etcd shows for it is not stored.
    if (name == "root") continue;
    etcdserverpb::AuthRoleGetRequest request;
    request.set_role(name);
    WATCHKV_ASSIGN_OR_RETURN(const auto role, source.Ask<etcdserverpb::AuthRoleGetResponse>(
                                                  "/etcdserverpb.Auth/RoleGet", request));
    *copy.mutable_keypermission() = role.perm();
  }
  return absl::OkStatus();
}

absl::Status ReadUsers(Source& source, const LoginOptions& login, Accounts& accounts) {
  WATCHKV_ASSIGN_OR_RETURN(const auto list,
                           source.Ask<etcdserverpb::AuthUserListResponse>(
                               "/etcdserverpb.Auth/UserList", etcdserverpb::AuthUserListRequest()));
  for (const std::string& name : list.users()) {
    authpb::User& copy = accounts.users.emplace_back();
    copy.set_name(name);
    // While authentication is off, the source has not checked the password.
    if (name == login.user && accounts.auth) {
      WATCHKV_ASSIGN_OR_RETURN(*copy.mutable_password(), state::HashPassword(login.password));
    }
    etcdserverpb::AuthUserGetRequest request;
    request.set_name(name);
    WATCHKV_ASSIGN_OR_RETURN(const auto user, source.Ask<etcdserverpb::AuthUserGetResponse>(
                                                  "/etcdserverpb.Auth/UserGet", request));
    *copy.mutable_roles() = user.roles();
  }
  return absl::OkStatus();
}

}  // namespace

Result<Accounts> ReadAccounts(Source& source, const LoginOptions& login) {
  Accounts accounts;
  WATCHKV_ASSIGN_OR_RETURN(accounts.auth, HasAuthOn(source));
  WATCHKV_RETURN_IF_ERROR(ReadRoles(source, accounts));
  WATCHKV_RETURN_IF_ERROR(ReadUsers(source, login, accounts));
  return accounts;
}

Result<MigratedAccounts> WriteAccounts(const Accounts& accounts, NewStore& store) {
  MigratedAccounts summary{accounts.auth, std::ssize(accounts.users), std::ssize(accounts.roles)};
  for (const authpb::Role& role : accounts.roles) WATCHKV_RETURN_IF_ERROR(store.AddRole(role));
  for (const authpb::User& user : accounts.users) {
    WATCHKV_RETURN_IF_ERROR(store.AddUser(user));
    if (user.password().empty()) summary.without_password.push_back(user.name());
  }
  WATCHKV_RETURN_IF_ERROR(store.SetAuth(accounts.auth));
  return summary;
}

}  // namespace watchkv::admin
