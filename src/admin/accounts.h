// A migration's users and roles. etcd's API tells all about them but their passwords.
#pragma once

#include "admin/new_store.h"
#include "admin/source.h"
#include "etcd/accounts.pb.h"

namespace watchkv::admin {

struct Accounts {
  bool auth = false;
  std::vector<authpb::Role> roles;
  std::vector<authpb::User> users;
};

// Only the user of `login` gets a password: the one given there.
Result<Accounts> ReadAccounts(Source& source, const LoginOptions& login);

Result<MigratedAccounts> WriteAccounts(const Accounts& accounts, NewStore& store);

}  // namespace watchkv::admin
