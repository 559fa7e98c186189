#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "config/reconcile.h"

namespace watchkv::config {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

// Beyond this a deadline would overflow the clock, and it is as good as never.
constexpr std::chrono::hours kLongestWait = 100 * 365 * 24h;

milliseconds WaitOf(std::int64_t count_ns) {
  return std::chrono::ceil<milliseconds>(
      std::min<nanoseconds>(nanoseconds(count_ns), kLongestWait));
}

absl::Status SetRetention(const Setting& setting, bool by_revision, server::Config& config) {
  if (setting.text.empty()) return absl::OkStatus();
  std::int64_t count = 0;
  const bool is_count = absl::SimpleAtoi(setting.text, &count) && count >= 0;
  if (by_revision) {
    if (!is_count) {
      return setting.Fault("in revision mode, expected a number of revisions, got " +
                           Quoted(setting.text));
    }
    config.auto_compaction_revisions = count;
  } else if (is_count) {
    config.auto_compaction_period = std::min(std::chrono::hours(count), kLongestWait);
  } else if (const Result<Value> period = Parse({Type::kDuration}, setting.text); period.ok()) {
    config.auto_compaction_period = WaitOf(std::get<std::int64_t>(*period));
  } else {
    return setting.Fault("expected a number of hours, or a duration such as 30m, got " +
                         Quoted(setting.text));
  }
  return absl::OkStatus();
}

absl::Status SetCluster(const Draft& draft, const Settings& settings, server::Config& config) {
  config.join_existing = draft.initial_cluster_state == "existing";
  // This is etcd's default, which it takes to mean a lone member of any name.
  if (config.initial_cluster == List{"default=http://localhost:2380"}) config.initial_cluster = {};
  for (const std::string& entry : config.initial_cluster) {
    const Setting& setting = *Find(settings, "initial-cluster");
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    if (parts.second.empty()) return setting.Fault("expected NAME=URL, got " + Quoted(entry));
    if (const absl::Status valid = Parse({Type::kUrls}, parts.second).status(); !valid.ok()) {
      return setting.Fault(std::string(valid.message()));
    }
  }
  if (config.election_timeout_ms < 5 * config.heartbeat_interval_ms) {
    return Invalid(
        fmt::format("--election-timeout ({} ms) must be at least 5 times "
                    "--heartbeat-interval ({} ms)",
                    config.election_timeout_ms, config.heartbeat_interval_ms));
  }
  return absl::OkStatus();
}

void SetProgressInterval(std::int64_t count_ns, Options& options) {
  constexpr milliseconds kShortest = 100ms;
  if (count_ns == 0) return;
  if (WaitOf(count_ns) < kShortest) {
    options.warnings.emplace_back("raising the watch progress interval to its minimum, 100ms");
  }
  options.server.watch_progress_notify_interval = std::max(WaitOf(count_ns), kShortest);
}

absl::Status SetResources(const Draft& draft, const Settings& settings, server::Config& config) {
  constexpr std::uint64_t kLeastMemory = 128 << 20;
  if (const Setting* memory = Find(settings, "memory-limit")) {
    if (config.memory_limit < kLeastMemory) return memory->Fault("must be at least 128MiB");
    config.memory_limit = std::min(config.memory_limit, MemoryLimitBytes());
    if (!Find(settings, "cache-bytes")) config.cache_bytes = config.memory_limit / 16;
  }
  if (const Setting* timeout = Find(settings, "request-idle-timeout")) {
    config.request_idle_timeout = WaitOf(draft.idle_timeout_ns);
    if (config.request_idle_timeout < 1s) return timeout->Fault("must be at least 1s");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReconcileServer(const Draft& draft, const Settings& settings, bool as_etcd,
                             Options& options) {
  server::Config& config = options.server = draft.server;
  if (config.name.empty()) config.name = server::Config().name;
  // In etcd's place, use its folder, so that data yet to be migrated is noticed, not passed over.
  if (config.data_dir.empty()) config.data_dir = config.name + (as_etcd ? ".etcd" : ".watchkv");
  if (config.listen_client_urls.empty()) {
    return Find(settings, "listen-client-urls")->Fault("names no URL");
  }
  // To etcd, a negative quota is none.
  config.quota_backend_bytes = std::max<std::int64_t>(draft.quota_bytes, 0);
  SetProgressInterval(draft.progress_interval_ns, options);
  WATCHKV_RETURN_IF_ERROR(SetResources(draft, settings, config));

  if (const Setting* retention = Find(settings, "auto-compaction-retention")) {
    WATCHKV_RETURN_IF_ERROR(SetRetention(*retention, draft.compaction_mode == "revision", config));
  }
  return SetCluster(draft, settings, config);
}

}  // namespace watchkv::config
