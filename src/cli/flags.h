#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "cli/commands.h"
#include "cli/data_commands.h"

namespace watchkv::cli {

// The answer to --help or --version.
struct Help {
  std::string text;
};

using ClientCommand =
    std::variant<PutCommand, GetCommand, DelCommand, CompactCommand, LsCommand, TreeCommand,
                 WatchCommand, ObserverCreateCommand, ObserverListCommand, ObserverDeleteCommand,
                 ObserverRunCommand, LeaseGrantCommand, LeaseRevokeCommand, LeaseListCommand,
                 LeaseShowCommand, LeaseKeepAliveCommand, ExportCommand, ImportCommand>;

struct Invocation {
  std::variant<Help, ClientCommand, AdminCommand> command;
  std::string endpoints = ClientOptions().endpoints.front();
  std::chrono::milliseconds timeout = ClientOptions().timeout;
  bool json = false;
  // The token of the sync event or observer's work that this process was run for.
  std::string hold;
};

// `arguments` does not include the program's name.
absl::StatusOr<Invocation> ParseArguments(std::vector<std::string> arguments);

}  // namespace watchkv::cli
