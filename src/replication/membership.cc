#include "replication/membership.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/wire.h"

namespace watchkv::replication {

const Member* FindMember(const Membership& membership, MemberId id) {
  const auto found = std::ranges::find(membership.members(), id, &Member::id);
  return found == membership.members().end() ? nullptr : &*found;
}

Member* FindMember(Membership& membership, MemberId id) {
  return const_cast<Member*>(FindMember(std::as_const(membership), id));
}

bool IsVoter(const Membership& membership, MemberId id) {
  const Member* member = FindMember(membership, id);
  return member && Votes(*member);
}

int CountVoters(const Membership& membership) {
  return static_cast<int>(std::ranges::count_if(membership.members(), Votes));
}

bool WasRemoved(const Membership& membership, MemberId id) {
  return std::ranges::count(membership.removed(), id) > 0;
}

void RemoveMember(Membership& membership, MemberId id) {
  constexpr int kMostRemembered = 1024;
  auto& members = *membership.mutable_members();
  members.erase(std::ranges::find(std::as_const(members), id, &Member::id));
  auto& removed = *membership.mutable_removed();
  if (removed.size() == kMostRemembered) removed.erase(removed.begin());
  removed.Add(id);
}

bool IsWellFormed(const Membership& membership) {
  const auto unique = [&](const Member& member) {
    return member.id() != 0 && FindMember(membership, member.id()) == &member;
  };
  return membership.members_size() <= kMaxMembers && CountVoters(membership) > 0 &&
         std::ranges::all_of(membership.members(), unique);
}

std::optional<Membership> ParseMembership(std::string_view encoded) {
  Membership membership;
  if (!wire::Parse(encoded, membership) || !IsWellFormed(membership)) return std::nullopt;
  return membership;
}

std::string Describe(const Membership& membership, MemberId id) {
  const Member* member = FindMember(membership, id);
  if (!member || member->name().empty()) return fmt::format("{:x}", id);
  return fmt::format("{} ({:x})", Quoted(member->name()), id);
}

}  // namespace watchkv::replication
