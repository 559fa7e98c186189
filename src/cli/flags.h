#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "cli/access.h"
#include "cli/cluster_commands.h"
#include "cli/commands.h"
#include "cli/data_commands.h"

namespace watchkv::cli {

// What the program says of itself, such as for --help or --version.
struct Help {
  std::string text;
};

using ClientCommand =
    std::variant<PutCommand, GetCommand, DelCommand, CompactCommand, LsCommand, TreeCommand,
                 WatchCommand, HistoryCommand, WatchersCommand, ObserverCreateCommand,
                 ObserverListCommand, ObserverDeleteCommand, ObserverRunCommand, LeaseGrantCommand,
                 LeaseRevokeCommand, LeaseListCommand, LeaseShowCommand, LeaseKeepAliveCommand,
                 ExportCommand, ImportCommand, StatusCommand, MemberListCommand, MemberAddCommand,
                 MemberRemoveCommand, MemberPromoteCommand, MemberUpdateCommand, MoveLeaderCommand>;

struct Invocation {
  std::variant<Help, ClientCommand, AdminCommand> command;
  AccessFlags access;
  // For a command that talks to a server: what `access` comes to, and the timeout.
  ClientOptions client;
  bool json = false;
  // The token of the sync event or observer's work that this process was run for.
  std::string hold;
};

// `arguments` does not include the program's name. It may ask the terminal for a password.
absl::StatusOr<Invocation> ParseArguments(std::vector<std::string> arguments);

}  // namespace watchkv::cli
