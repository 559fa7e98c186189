#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "internal/storage.pb.h"
#include "state/key_set.h"

namespace watchkv::state {

// The name of a user, and of the role that may do everything.
inline constexpr std::string_view kRoot = "root";
// For users, for roles, and for the permissions of one role.
inline constexpr std::size_t kMaxAccounts = 16 << 10;

// A user, with what the user's roles add up to.
struct User {
  const std::string& name() const { return row.account().name(); }
  bool HasRole(std::string_view role) const {
    return std::ranges::binary_search(row.account().roles(), role, std::less<>());
  }

  internal::User row;
  bool root = false;
  KeySet readable;
  KeySet writable;
};

// Who may do what, at one point of the log. It never changes once other threads can see it.
struct Policy {
  template <typename Value>
  using ByName = std::map<std::string, std::shared_ptr<const Value>, std::less<>>;

  // Each gives null if there is none.
  const User* FindUser(std::string_view name) const { return Find(users, name); }
  const User* FindUser(std::uint64_t id) const { return Find(users_by_id, id); }
  const authpb::Role* FindRole(std::string_view name) const { return Find(roles, name); }

  internal::AuthSettings settings;
  ByName<User> users;
  absl::flat_hash_map<std::uint64_t, std::shared_ptr<const User>> users_by_id;
  ByName<authpb::Role> roles;

 private:
  template <typename Map, typename Key>
  static const typename Map::mapped_type::element_type* Find(const Map& map, Key key) {
    const auto found = map.find(key);
    return found == map.end() ? nullptr : found->second.get();
  }
};

}  // namespace watchkv::state
