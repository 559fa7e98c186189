#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "watchkv/types.h"

namespace watchkv::inline client {

// Zero is no member.
using MemberId = std::uint64_t;

struct Member {
  MemberId id = 0;
  // Empty, like `client_urls`, until the member has been started.
  std::string name;
  std::vector<std::string> peer_urls;
  std::vector<std::string> client_urls;
  // It serves requests, and does not vote.
  bool learner = false;
};

struct AddedMember {
  MemberId id = 0;
  // The new one among them.
  std::vector<Member> members;
};

struct MemberActivity {
  std::int64_t keys = 0;
  // Zero if there has been no compaction.
  Revision compacted_revision = 0;
  // Open on this member.
  std::int64_t watchers = 0;
  // Since it started: keys put or deleted through any member, and changes sent to its watchers.
  std::int64_t writes = 0;
  std::int64_t events = 0;
};

// What one member says of itself.
struct MemberStatus {
  // Empty for a member that has never been started.
  std::string endpoint;
  // Why it did not answer. Then at most `id`, `name` and `learner` are known.
  absl::Status failure;
  MemberId id = 0;
  std::string name;
  bool learner = false;
  // Zero while it knows of none.
  MemberId leader = 0;
  // Of the Raft log.
  std::uint64_t term = 0;
  std::uint64_t index = 0;
  Revision revision = 0;
  std::int64_t size_bytes = 0;
  // Such as "watchkv 0.1.0" or "etcd 3.5.30".
  std::string version;
  // Those of the whole cluster, such as "NOSPACE".
  std::vector<std::string> alarms;
  // Other trouble, such as having no leader.
  std::vector<std::string> errors;
  // Unset for etcd.
  std::optional<MemberActivity> activity;

  bool leads() const { return leader != 0 && leader == id; }
};

}  // namespace watchkv::inline client
