// Questions about a cluster's list of members.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "internal/storage.pb.h"

namespace watchkv::replication {

// Zero is nobody.
using MemberId = std::uint64_t;
using Index = std::uint64_t;
using Term = std::uint64_t;
using Membership = internal::Membership;
using Member = internal::Membership::Member;

inline constexpr int kMaxMembers = 64;

// Null if there is none.
const Member* FindMember(const Membership& membership, MemberId id);
Member* FindMember(Membership& membership, MemberId id);

inline bool Votes(const Member& member) { return member.role() == Member::VOTER; }
bool IsVoter(const Membership& membership, MemberId id);
int CountVoters(const Membership& membership);
inline int Majority(const Membership& membership) { return CountVoters(membership) / 2 + 1; }
inline bool IsSoleVoter(const Membership& membership, MemberId id) {
  return IsVoter(membership, id) && CountVoters(membership) == 1;
}

bool WasRemoved(const Membership& membership, MemberId id);
// The others keep their order, which libraft relies on.
void RemoveMember(Membership& membership, MemberId id);

// Whether libraft can be given it.
bool IsWellFormed(const Membership& membership);
// Nothing unless it is well formed.
std::optional<Membership> ParseMembership(std::string_view encoded);

// The name, if it has one, and the id in hex, as the tools show it.
std::string Describe(const Membership& membership, MemberId id);

}  // namespace watchkv::replication
