#include "replication/handshake.h"

#include <fmt/core.h>

namespace watchkv::replication {

Hello MakeHello(const internal::Identity& self, const Membership& members, MemberId to) {
  Hello hello;
  hello.set_from(self.member_id());
  hello.set_cluster_id(self.cluster_id());
  hello.set_protocol(kPeerProtocol);
  hello.set_incarnation(self.incarnation());
  hello.set_to(to);
  if (const Member* member = FindMember(members, self.member_id())) {
    *hello.mutable_peer_urls() = member->peer_urls();
  }
  if (const Member* member = FindMember(members, to)) {
    hello.set_to_incarnation(member->incarnation());
  }
  return hello;
}

bool ShowsOwnLoss(const Hello& hello, const internal::Identity& self) {
  return hello.cluster_id() == self.cluster_id() && hello.to() == self.member_id() &&
         hello.to_incarnation() != 0 && hello.to_incarnation() != self.incarnation();
}

Welcome Judge(const Hello& hello, const internal::Identity& self, const Membership& members) {
  Welcome welcome;
  welcome.set_cluster_id(self.cluster_id());
  const auto refuse = [&welcome](Welcome::Verdict verdict, std::string reason) {
    welcome.set_verdict(verdict);
    welcome.set_reason(std::move(reason));
    return welcome;
  };
  if (hello.protocol() != kPeerProtocol) {
    return refuse(Welcome::REFUSED, fmt::format("the members speak peer protocols {} and {}",
                                                hello.protocol(), kPeerProtocol));
  }
  if (hello.purpose() == Hello::JOIN) {
    *welcome.mutable_membership() = members;
    return welcome;
  }
  if (hello.cluster_id() != self.cluster_id()) {
    return refuse(Welcome::OTHER_CLUSTER,
                  fmt::format("cluster ID mismatch: a member of {:x} has called one of {:x}; check "
                              "--initial-cluster, --initial-cluster-token and --data-dir",
                              hello.cluster_id(), self.cluster_id()));
  }
  if (WasRemoved(members, hello.from())) {
    return refuse(Welcome::REMOVED, fmt::format("member {:x} has been removed", hello.from()));
  }
  const Member* sender = FindMember(members, hello.from());
  if (sender && sender->incarnation() != 0 && sender->incarnation() != hello.incarnation()) {
    return refuse(
        Welcome::LOST_DISK,
        fmt::format("member {:x} has lost its data; remove it and add it again", hello.from()));
  }
  if (hello.to() != self.member_id() || hello.from() == self.member_id() || hello.from() == 0 ||
      ShowsOwnLoss(hello, self)) {
    return refuse(Welcome::REFUSED,
                  fmt::format("a call for member {:x} has reached {:x}, or one that has lost its "
                              "data; check the peer URLs",
                              hello.to(), self.member_id()));
  }
  return welcome;
}

absl::Status Remedy(Welcome::Verdict verdict, MemberId self, std::string_view who) {
  constexpr std::string_view kJoin =
      "run `watchkv member add`, and start it with an empty data folder and the flags printed";
  if (verdict == Welcome::REMOVED) {
    return absl::FailedPreconditionError(
        fmt::format("this member ({:x}) has been removed from the cluster, says {}. If "
                    "--force-new-cluster did that, keep this data folder: it may have writes that "
                    "the cluster lacks. To bring the member back, {}",
                    self, who, kJoin));
  }
  if (verdict == Welcome::LOST_DISK) {
    return absl::FailedPreconditionError(
        fmt::format("this member ({0:x}) has lost its data: {1} knows it with another data folder. "
                    "Start it with that folder, or run `watchkv member remove {0:x}`, then {2}",
                    self, who, kJoin));
  }
  return absl::FailedPreconditionError(
      fmt::format("cluster ID mismatch: {} belongs to another cluster. Give all founders the same "
                  "--initial-cluster and --initial-cluster-token, and empty this member's data "
                  "folder; or, to join that cluster, {}",
                  who, kJoin));
}

}  // namespace watchkv::replication
