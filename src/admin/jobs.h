// What the room does, for the command line. Each job returns when its result is durable.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "admin/progress.h"
#include "backup/format.h"
#include "base/status.h"
#include "watchkv/credentials.h"

namespace watchkv::admin {

// A watchkv or an etcd to read from.
struct Origin {
  // Members of one store, each as [http[s]://]HOST[:PORT] or unix[s]://PATH. Tried in order.
  std::vector<std::string> urls;
  // For connecting, and again for logging in.
  std::chrono::milliseconds timeout = std::chrono::seconds(5);
  TlsOptions tls;
  LoginOptions login;
};

struct Destination {
  std::string data_dir;
  // As the server's flags of these names. With no initial cluster, the store is a lone member's.
  std::string name = "default";
  std::vector<std::string> initial_advertise_peer_urls;
  std::vector<std::string> initial_cluster;
  std::string initial_cluster_token = "etcd-cluster";
};

struct BackupSummary {
  int format_version = 0;
  backup::Header header;
  std::int64_t changes = 0;
  std::int64_t leases = 0;
  std::int64_t observers = 0;
  std::int64_t dirty_keys = 0;
  std::uint64_t bytes = 0;
  std::string sha256;
};

// Checks the checksum and every entry.
Result<BackupSummary> Inspect(const std::string& file, Progress& progress);

// `file`, or what it links to, must be new, empty or a backup. It is replaced only by a whole
// backup that has been checked.
Result<BackupSummary> Save(const Origin& origin, const std::string& file, Progress& progress);

struct Restored {
  BackupSummary backup;
  std::int64_t revision = 0;
};

// Moves the revision `bump` ahead, and counts all history as compacted unless that is zero.
// Unset: further than the old store can have come.
Result<Restored> Restore(const std::string& file, const Destination& destination,
                         std::optional<std::int64_t> bump, Progress& progress);

struct MigrateOptions {
  // Asked several times a second, once the keys are copied.
  std::function<bool()> should_stop;
  // How long the source may be away.
  std::chrono::milliseconds reconnect_timeout = std::chrono::minutes(5);
  // Leave out users and roles, so that the copy is open to anyone.
  bool drop_auth = false;
};

struct MigratedAccounts {
  // Authentication is on in the copy.
  bool auth = false;
  std::int64_t users = 0;
  std::int64_t roles = 0;
  // Until they are given one, these users can be known only by a certificate.
  std::vector<std::string> without_password;
};

struct Migrated {
  std::int64_t revision = 0;
  std::int64_t keys = 0;
  std::int64_t leases = 0;
  // The source's, when the copy had been verified. If it is higher, somebody is still writing.
  std::int64_t source_revision = 0;
  MigratedAccounts accounts;
};

Result<Migrated> Migrate(const Origin& origin, const Destination& destination,
                         const MigrateOptions& options, Progress& progress);

}  // namespace watchkv::admin
