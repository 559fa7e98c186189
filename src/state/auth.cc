#include "state/auth.h"

#include "state/rows.h"

namespace watchkv::state {
namespace {

using authpb::Permission;
using internal::AuthChange;

// Works out what the user's roles allow, and puts the user into `policy`.
void Enrol(Policy& policy, internal::User row) {
  std::vector<KeyRange> readable;
  std::vector<KeyRange> writable;
  for (const std::string& name : row.account().roles()) {
    const authpb::Role* role = policy.FindRole(name);
    if (!role) continue;
    for (const Permission& permission : role->keypermission()) {
      if (permission.permtype() != Permission::WRITE) readable.push_back(RangeOf(permission));
      if (permission.permtype() != Permission::READ) writable.push_back(RangeOf(permission));
    }
  }
  const auto user = std::make_shared<User>(std::move(row), false, KeySet(std::move(readable)),
                                           KeySet(std::move(writable)));
  user->root = user->HasRole(kRoot);
  policy.users[user->name()] = policy.users_by_id[user->row.id()] = user;
}

template <typename Items, typename Test>
bool RemoveAny(Items& items, Test test) {
  const auto rest = std::remove_if(items.begin(), items.end(), test);
  if (rest == items.end()) return false;
  items.erase(rest, items.end());
  return true;
}

// Makes one change to a copy of the policy, and to its rows. A refusal has touched no row.
class PolicyEditor {
 public:
  PolicyEditor(Policy& policy, disk::Batch& batch)
      : policy_(policy), batch_(batch), revision_(policy.settings.revision() + 1) {}

  absl::Status Apply(const AuthChange& change) {
    switch (change.kind_case()) {
      case AuthChange::kEnable:
        return Enable();
      case AuthChange::kDisable:
        if (enabled()) Advance();
        policy_.settings.set_enabled(false);
        policy_.settings.clear_secret();
        return absl::OkStatus();
      case AuthChange::kAddUser:
        return AddUser(change.add_user());
      case AuthChange::kDeleteUser:
        return DeleteUser(change.delete_user().name());
      case AuthChange::kChangePassword:
        return ChangePassword(change.change_password());
      case AuthChange::kGrantRole:
        return GrantRole(change.grant_role().user(), change.grant_role().role());
      case AuthChange::kRevokeRole:
        return RevokeRole(change.revoke_role().name(), change.revoke_role().role());
      case AuthChange::kAddRole:
        return AddRole(change.add_role().name());
      case AuthChange::kDeleteRole:
        return DeleteRole(change.delete_role().role());
      case AuthChange::kGrantPermission:
        return GrantPermission(change.grant_permission().name(), change.grant_permission().perm());
      case AuthChange::kRevokePermission:
        return RevokePermission(change.revoke_permission());
      case AuthChange::KIND_NOT_SET:
        break;
    }
    return absl::OkStatus();
  }

 private:
  bool enabled() const { return policy_.settings.enabled(); }
  void Advance() { policy_.settings.set_revision(revision_); }

  absl::Status Enable() {
    const User* root = policy_.FindUser(kRoot);
    if (!root) return Refuse(Refusal::kNoRootUser);
    if (!root->root) return Refuse(Refusal::kNoRootRole);
    policy_.settings.set_enabled(true);
    return absl::OkStatus();
  }

  absl::Status AddUser(const etcdserverpb::AuthUserAddRequest& request) {
    if (policy_.FindUser(request.name())) return Refuse(Refusal::kUserExists);
    if (policy_.users.size() >= kMaxAccounts) return Refuse(Refusal::kTooManyAccounts);
    internal::User row;
    row.set_id(revision_);
    row.mutable_account()->set_name(request.name());
    *row.mutable_account()->mutable_options() = request.options();
    return SaveWithPassword(std::move(row), request.hashedpassword());
  }

  absl::Status DeleteUser(const std::string& name) {
    if (enabled() && name == kRoot) return Refuse(Refusal::kInvalidAuthChange);
    WATCHKV_ASSIGN_OR_RETURN(const internal::User row, UserRow(name));
    policy_.users.erase(name);
    policy_.users_by_id.erase(row.id());
    DeleteRow(batch_, RowKeyOfUser(name));
    Advance();
    return absl::OkStatus();
  }

  absl::Status ChangePassword(const etcdserverpb::AuthUserChangePasswordRequest& request) {
    WATCHKV_ASSIGN_OR_RETURN(internal::User row, UserRow(request.name()));
    return SaveWithPassword(std::move(row), request.hashedpassword());
  }

  absl::Status GrantRole(const std::string& user, const std::string& role) {
    WATCHKV_ASSIGN_OR_RETURN(internal::User row, UserRow(user));
    if (role != kRoot && !policy_.FindRole(role)) return Refuse(Refusal::kRoleNotFound);
    if (policy_.FindUser(user)->HasRole(role)) return absl::OkStatus();
    auto& roles = *row.mutable_account()->mutable_roles();
    *roles.Add() = role;
    std::sort(roles.begin(), roles.end());
    return Save(std::move(row));
  }

  absl::Status RevokeRole(const std::string& user, const std::string& role) {
    if (enabled() && user == kRoot && role == kRoot) return Refuse(Refusal::kInvalidAuthChange);
    WATCHKV_ASSIGN_OR_RETURN(internal::User row, UserRow(user));
    const bool had = RemoveAny(*row.mutable_account()->mutable_roles(),
                               [&role](const std::string& each) { return each == role; });
    return had ? Save(std::move(row)) : Refuse(Refusal::kRoleNotGranted);
  }

  absl::Status AddRole(const std::string& name) {
    if (policy_.FindRole(name)) return Refuse(Refusal::kRoleExists);
    if (policy_.roles.size() >= kMaxAccounts) return Refuse(Refusal::kTooManyAccounts);
    authpb::Role role;
    role.set_name(name);
    return Save(role);
  }

  absl::Status DeleteRole(const std::string& name) {
    if (enabled() && name == kRoot) return Refuse(Refusal::kInvalidAuthChange);
    if (policy_.roles.erase(name) == 0) return Refuse(Refusal::kRoleNotFound);
    DeleteRow(batch_, RowKeyOfRole(name));
    for (const auto& user : HoldersOf(name)) {
      WATCHKV_RETURN_IF_ERROR(RevokeRole(user->name(), name));
    }
    Advance();
    return absl::OkStatus();
  }

  absl::Status GrantPermission(const std::string& name, const Permission& permission) {
    WATCHKV_ASSIGN_OR_RETURN(authpb::Role role, RoleRow(name));
    Withdraw(role, permission);
    auto& permissions = *role.mutable_keypermission();
    if (std::cmp_greater_equal(permissions.size(), kMaxAccounts)) {
      return Refuse(Refusal::kTooManyAccounts);
    }
    *permissions.Add() = permission;
    std::stable_sort(permissions.pointer_begin(), permissions.pointer_end(),
                     [](const Permission* a, const Permission* b) { return a->key() < b->key(); });
    return Save(role);
  }

  absl::Status RevokePermission(const etcdserverpb::AuthRoleRevokePermissionRequest& request) {
    WATCHKV_ASSIGN_OR_RETURN(authpb::Role role, RoleRow(request.role()));
    return Withdraw(role, request) ? Save(role) : Refuse(Refusal::kPermissionNotGranted);
  }

  template <typename Keys>
  static bool Withdraw(authpb::Role& role, const Keys& keys) {
    return RemoveAny(*role.mutable_keypermission(), [&keys](const Permission& each) {
      return each.key() == keys.key() && each.range_end() == keys.range_end();
    });
  }

  Result<internal::User> UserRow(const std::string& name) const {
    if (const User* user = policy_.FindUser(name)) return user->row;
    return Refuse(Refusal::kUserNotFound);
  }

  Result<authpb::Role> RoleRow(const std::string& name) const {
    if (const authpb::Role* role = policy_.FindRole(name)) return *role;
    return Refuse(Refusal::kRoleNotFound);
  }

  std::vector<std::shared_ptr<const User>> HoldersOf(const std::string& role) const {
    std::vector<std::shared_ptr<const User>> holders;
    for (const auto& [name, user] : policy_.users) {
      if (user->HasRole(role)) holders.push_back(user);
    }
    return holders;
  }

  absl::Status SaveWithPassword(internal::User row, const std::string& hash) {
    if (!row.account().options().no_password()) row.mutable_account()->set_password(hash);
    row.set_password_revision(revision_);
    return Save(std::move(row));
  }

  absl::Status Save(internal::User row) {
    PutRow(batch_, RowKeyOfUser(row.account().name()), row);
    Enrol(policy_, std::move(row));
    Advance();
    return absl::OkStatus();
  }

  absl::Status Save(const authpb::Role& role) {
    PutRow(batch_, RowKeyOfRole(role.name()), role);
    policy_.roles[role.name()] = std::make_shared<authpb::Role>(role);
    for (const auto& user : HoldersOf(role.name())) Enrol(policy_, user->row);
    Advance();
    return absl::OkStatus();
  }

  Policy& policy_;
  disk::Batch& batch_;
  // The policy's, if it turns out to change.
  const std::uint64_t revision_;
};

}  // namespace

std::string RowKeyOfUser(const std::string& name) { return RowKey(RowKind::kUser) + name; }
std::string RowKeyOfRole(const std::string& name) { return RowKey(RowKind::kRole) + name; }

absl::Status Auth::Load(const disk::Database& database) {
  Policy policy;
  policy.settings.set_revision(1);
  WATCHKV_RETURN_IF_ERROR(
      LoadRows<internal::AuthSettings>(database, RowKind::kAuthSettings, [&](const auto& row) {
        policy.settings = row;
        return absl::OkStatus();
      }));
  WATCHKV_RETURN_IF_ERROR(LoadRows<authpb::Role>(database, RowKind::kRole, [&](const auto& row) {
    policy.roles[row.name()] = std::make_shared<authpb::Role>(row);
    return absl::OkStatus();
  }));
  WATCHKV_RETURN_IF_ERROR(LoadRows<internal::User>(database, RowKind::kUser, [&](const auto& row) {
    Enrol(policy, row);
    return absl::OkStatus();
  }));
  Publish(std::move(policy));
  return absl::OkStatus();
}

absl::Status Auth::Change(const AuthChange& change) {
  Policy next = *policy_;
  WATCHKV_RETURN_IF_ERROR(PolicyEditor(next, batch_).Apply(change));
  internal::AuthSettings& settings = next.settings;
  if (settings.enabled() && settings.secret().empty()) settings.set_secret(change.secret());
  PutRow(batch_, RowKey(RowKind::kAuthSettings), settings);
  Publish(std::move(next));
  return absl::OkStatus();
}

std::shared_ptr<const Policy> Auth::Share() const {
  const std::lock_guard lock(mutex_);
  return policy_;
}

void Auth::Publish(Policy policy) {
  std::shared_ptr<const Policy> other = std::make_shared<Policy>(std::move(policy));
  const std::lock_guard lock(mutex_);
  policy_.swap(other);
  current_ = policy_.get();
}

}  // namespace watchkv::state
