// The subcommands about a cluster's members. A `member` is a hexadecimal id, or a name.
#pragma once

#include "cli/commands.h"

namespace watchkv::cli {

struct StatusCommand {
  bool cluster = false;
};

struct MemberListCommand {
  bool local = false;
};

struct MemberAddCommand {
  std::string name;
  std::vector<std::string> peer_urls;
  bool learner = false;
};

struct MemberRemoveCommand {
  std::string member;
};

struct MemberPromoteCommand {
  std::string member;
};

struct MemberUpdateCommand {
  std::string member;
  std::vector<std::string> peer_urls;
};

struct MoveLeaderCommand {
  std::string member;
};

// As etcdctl shows it.
std::string FormatMemberId(MemberId id);

absl::Status Run(const StatusCommand& command, const Context& context);
absl::Status Run(const MemberListCommand& command, const Context& context);
absl::Status Run(const MemberAddCommand& command, const Context& context);
absl::Status Run(const MemberRemoveCommand& command, const Context& context);
absl::Status Run(const MemberPromoteCommand& command, const Context& context);
absl::Status Run(const MemberUpdateCommand& command, const Context& context);
absl::Status Run(const MoveLeaderCommand& command, const Context& context);

}  // namespace watchkv::cli
