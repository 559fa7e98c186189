// Who may talk to whom.
#pragma once

#include "base/status.h"
#include "internal/peer.pb.h"
#include "replication/membership.h"

namespace watchkv::replication {

using internal::Hello;
using internal::Welcome;

// Raise it with any change to peer.proto that an older member would misread.
inline constexpr std::uint32_t kPeerProtocol = 1;

// `members` may lack `to`.
Hello MakeHello(const internal::Identity& self, const Membership& members, MemberId to);

// `members` must be committed: a member stops for good when it is told REMOVED or LOST_DISK.
Welcome Judge(const Hello& hello, const internal::Identity& self, const Membership& members);
// Whether the hello shows that it is `self` whose disk was lost.
bool ShowsOwnLoss(const Hello& hello, const internal::Identity& self);

// What the operator of a member that got this verdict should do. `who` gave it.
absl::Status Remedy(Welcome::Verdict verdict, MemberId self, std::string_view who);

}  // namespace watchkv::replication
