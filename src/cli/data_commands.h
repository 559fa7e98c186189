// The subcommands that move data in bulk.
#pragma once

#include <variant>

#include "admin/jobs.h"
#include "cli/commands.h"

namespace watchkv::cli {

struct ExportCommand {
  // Empty: every key.
  std::string path;
  Revision revision = 0;
};

struct ImportCommand {
  std::string file = "-";
  // The server's limits, which no call reveals.
  int max_txn_ops = 128;
  std::int64_t max_request_bytes = 3 << 19;
};

absl::Status Run(const ExportCommand& command, const Context& context);
absl::Status Run(const ImportCommand& command, const Context& context);

struct SnapshotSaveCommand {
  std::string file;
};

struct SnapshotStatusCommand {
  std::string file;
};

struct SnapshotRestoreCommand {
  std::string file;
  admin::Destination destination;
  std::optional<Revision> bump;
};

struct CheckCommand {
  std::string data_dir;
};

struct MigrateCommand {
  admin::Destination destination;
  admin::MigrateOptions options;
  bool once = false;
};

// These have no use for a Client.
using AdminCommand = std::variant<SnapshotSaveCommand, SnapshotStatusCommand,
                                  SnapshotRestoreCommand, CheckCommand, MigrateCommand>;

struct Invocation;
absl::Status RunAdmin(const AdminCommand& command, const Invocation& invocation);

}  // namespace watchkv::cli
