// Every flag of `watchkv serve`: those of etcd 3.4 to 3.7, and our own.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "config/value.h"
#include "server/config.h"

namespace watchkv::config {

// What the flags say, before those that depend on each other are reconciled.
struct Draft {
  server::Config server;
  std::int64_t quota_bytes = 0;
  std::int64_t progress_interval_ns = 0;
  std::int64_t token_ttl_seconds = 0;
  std::int64_t bcrypt_cost = server.bcrypt_cost;
  std::string compaction_mode;
  std::string initial_cluster_state;
  std::int64_t idle_timeout_ns = 0;

  std::string tls_min_version;
  std::string tls_max_version;
  List cipher_suites;

  List log_outputs;
  std::string log_level;
  std::string log_format;
  bool debug = false;
  bool rotate_log = false;
};

struct Flag {
  enum Treatment { kImplemented, kNoEffect, kRefused };

  std::string_view name;
  Type type;
  Treatment treatment;
  // What it does, why it has no effect, or why it is refused.
  std::string_view about;
  // The default: shown in the help, and the one value that a refused flag may have.
  std::string_view usual;
  // Null if the setting is read as text, where it is needed.
  std::function<void(Draft&, const Value&)> store;
  // Its name in older versions of etcd.
  std::string old_name;
};

std::span<const Flag> AllFlags();

// By either name. Null if there is none.
const Flag* FindFlag(std::string_view name);

}  // namespace watchkv::config
