// Each subcommand's arguments, and the function that does its work.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/output.h"
#include "watchkv/client.h"

namespace watchkv::cli {

struct Context {
  Client client;
  // For a child process, so that a `watchkv` there reaches the same store as the same user.
  std::map<std::string, std::string> access_variables;
  bool json = false;
  Output& out;
};

struct PutCommand {
  std::string key;
  // Unset: read stdin.
  std::optional<std::string> value;
  std::optional<Revision> if_revision;
  LeaseId lease = 0;
  // Unless zero, the key gets a new lease of its own.
  std::chrono::seconds ttl{0};
};

struct GetCommand {
  std::string key;
  bool tree = false;
  Revision revision = 0;
};

struct HistoryCommand {
  std::string key;
  Revision revision = 0;
  std::optional<std::int64_t> limit;
  bool keys_only = false;
};

struct DelCommand {
  std::string key;
  bool tree = false;
};

struct CompactCommand {
  Revision revision = 0;
};

struct LsCommand {
  std::string path;
};

struct TreeCommand {
  std::string path;
};

struct WatchCommand {
  Selector selector;
  WatchOptions options;
  std::optional<std::int64_t> count;
  // The program to run for each event, and its arguments.
  std::vector<std::string> program;
};

struct WatchersCommand {
  InspectOptions options;
};

struct ObserverCreateCommand {
  std::string name;
  Selector selector;
  ObserverOptions options;
};

struct ObserverListCommand {};

struct ObserverDeleteCommand {
  std::string name;
};

struct ObserverRunCommand {
  std::string name;
  std::chrono::milliseconds claim_timeout{0};
  std::optional<std::int64_t> count;
  std::vector<std::string> program;
};

// A line of `get --json` and of `export`.
std::string ToJson(const KeyValue& kv);
// For `observer list` and `watchers`. The first refers to `observer`.
JsonObject ObserverAsJson(const ObserverInfo& observer);
std::string ObserversAsTable(const std::vector<ObserverInfo>& observers);

struct LeaseGrantCommand {
  std::chrono::seconds ttl{0};
};

struct LeaseRevokeCommand {
  LeaseId lease = 0;
};

struct LeaseListCommand {};

struct LeaseShowCommand {
  LeaseId lease = 0;
};

struct LeaseKeepAliveCommand {
  LeaseId lease = 0;
  bool once = false;
  bool revoke = false;
};

// kCancelled means that there was no need to go on, which is no failure.
absl::Status Run(const PutCommand& command, const Context& context);
absl::Status Run(const GetCommand& command, const Context& context);
absl::Status Run(const HistoryCommand& command, const Context& context);
absl::Status Run(const DelCommand& command, const Context& context);
absl::Status Run(const CompactCommand& command, const Context& context);
absl::Status Run(const LsCommand& command, const Context& context);
absl::Status Run(const TreeCommand& command, const Context& context);
absl::Status Run(const WatchCommand& command, const Context& context);
absl::Status Run(const WatchersCommand& command, const Context& context);
absl::Status Run(const ObserverCreateCommand& command, const Context& context);
absl::Status Run(const ObserverListCommand& command, const Context& context);
absl::Status Run(const ObserverDeleteCommand& command, const Context& context);
absl::Status Run(const ObserverRunCommand& command, const Context& context);
absl::Status Run(const LeaseGrantCommand& command, const Context& context);
absl::Status Run(const LeaseRevokeCommand& command, const Context& context);
absl::Status Run(const LeaseListCommand& command, const Context& context);
absl::Status Run(const LeaseShowCommand& command, const Context& context);
absl::Status Run(const LeaseKeepAliveCommand& command, const Context& context);

}  // namespace watchkv::cli
