// The member, its store, and those who watch it.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "metrics/sections.h"
#include "node/space_monitor.h"

namespace watchkv::metrics {
namespace {

using enum Page::Type;
using Observer = v1::ListObserversResponse::Observer;

void WriteMember(Page& page, const api::Context& context,
                 const etcdserverpb::StatusResponse& status) {
  const auto fact = [&page](const char* name, const char* help, const std::string& label) {
    page.Begin(name, kGauge, help);
    page.Sample(label, 1);
  };
  const replication::MemberId id = context.node.id();
  fact("etcd_server_version", "The etcd whose API this is.",
       Label("server_version", status.version()));
  fact("etcd_cluster_version", "The same, for the cluster.",
       Label("cluster_version", status.version().substr(0, status.version().rfind('.'))));
  fact("watchkv_build_info", "The version of watchkv.", Label("version", status.watchkvversion()));
  fact("etcd_server_id", "The member's id.", Label("server_id", fmt::format("{:x}", id)));
  // A member whose disk has failed leads nothing, and that is the alert that everyone has.
  const replication::MemberId leader = context.node.failed() ? 0 : status.leader();
  page.Add("etcd_server_has_leader", kGauge, "Whether there is a leader to take writes.",
           leader != 0);
  page.Add("etcd_server_is_leader", kGauge, "Whether this member is the leader.", leader == id);
  page.Add("etcd_server_is_learner", kGauge, "Whether it is a learner.", status.islearner());
  page.Add("etcd_server_leader_changes_seen_total", kCounter, "Leaders seen since the start.",
           context.replica.stats().leader_changes.value());
  page.Add("watchkv_checkpoints_installed_total", kCounter,
           "Times that this member was so far behind that a leader replaced its store.",
           context.replica.stats().checkpoints_installed.value());
  page.Begin("watchkv_alarm", kGauge, "Whether an alarm is active.");
  const std::vector<internal::Alarm> alarms = node::ActiveAlarms(context.replica);
  for (const auto type : {etcdserverpb::NOSPACE, etcdserverpb::CORRUPT}) {
    const auto is_of_type = [type](const auto& alarm) { return alarm.member().alarm() == type; };
    page.Sample(Label("type", AlarmType_Name(type)), std::ranges::any_of(alarms, is_of_type));
  }
}

void WriteWrites(Page& page, const api::Context& context,
                 const etcdserverpb::StatusResponse& status) {
  const node::WriteStats& stats = context.replica.stats();
  page.Add("etcd_server_proposals_committed_total", kCounter,
           "Log entries committed. Each is a batch of writes.", status.raftindex());
  page.Add("etcd_server_proposals_applied_total", kCounter, "Log entries applied.",
           status.raftappliedindex());
  page.Add("etcd_server_proposals_pending", kGauge, "Writes not yet answered.",
           stats.pending.load());
  page.Add("etcd_server_proposals_failed_total", kCounter,
           "Writes refused for an overload, a failed disk or want of a leader.",
           stats.failed.load());
  page.Add("etcd_mvcc_put_total", kCounter, "Keys put.", stats.puts.value());
  page.Add("etcd_mvcc_delete_total", kCounter, "Keys deleted.", stats.deletes.value());
  page.Begin("etcd_disk_wal_fsync_duration_seconds", kHistogram,
             "How long it took to append an entry to the log and sync it.");
  page.Sample("", std::array{&stats.log_syncs});
  page.Begin("etcd_disk_backend_commit_duration_seconds", kHistogram,
             "How long it took to write an entry's changes to the store.");
  page.Sample("", std::array{&stats.store_commits});
}

// Alerts divide by the quota, so with none it is what the disk would let the store grow to.
std::uint64_t EffectiveQuota(const api::Context& context, std::uint64_t size) {
  if (context.settings.quota_bytes != 0) return context.settings.quota_bytes;
  std::error_code error;
  const std::filesystem::space_info disk =
      std::filesystem::space(context.replica.data_dir(), error);
  return error ? disk.available : size + disk.available;
}

void WriteKeys(Page& page, const store::Store& store) {
  page.Add("watchkv_index_bytes", kGauge, "Memory that keys and their history take.",
           store.usage().index_bytes);
  store::Reader reader = store.Read(store::Patience::kMayWait);
  const store::RevisionWindow window = reader.window();
  page.Add("etcd_debugging_mvcc_current_revision", kGauge, "The newest revision.", window.current);
  page.Add("etcd_debugging_mvcc_compact_revision", kGauge, "The revision of the last compaction.",
           window.compacted);
  if (const auto keys = reader.Count(KeyRange::Prefix(""), window.current); keys.ok()) {
    page.Add("etcd_debugging_mvcc_keys_total", kUntyped, "Keys that exist now.", *keys);
  }
}

}  // namespace

void WriteStore(Page& page, const api::Context& context) {
  const etcdserverpb::StatusResponse status = api::StatusOf(context);
  WriteMember(page, context, status);
  WriteWrites(page, context, status);
  page.Add("etcd_mvcc_db_total_size_in_bytes", kGauge, "The store, with space yet to be reclaimed.",
           status.dbsize());
  page.Add("etcd_mvcc_db_total_size_in_use_in_bytes", kGauge, "The store, without it.",
           status.dbsizeinuse());
  page.Add("etcd_server_quota_backend_bytes", kGauge,
           "The quota, or else the store's size and the free disk space.",
           EffectiveQuota(context, status.dbsize()));
  WriteKeys(page, context.store);
}

void WriteWatchers(Page& page, const watch::Census& census) {
  page.Begin("watchkv_watchers", kGauge, "Watchers, by mode. etcd's count as every.");
  page.Sample(Label("mode", "every"), static_cast<double>(census.every));
  page.Sample(Label("mode", "latest"), static_cast<double>(census.latest));
  page.Sample(Label("mode", "sync"), static_cast<double>(census.sync));
  page.Add("watchkv_watch_max_lag_revisions", kGauge, "How far behind the slowest watcher is.",
           census.max_lag);
  page.Add("etcd_debugging_mvcc_watcher_total", kUntyped, "Watchers.", census.watchers());
  page.Add("etcd_debugging_mvcc_slow_watcher_total", kUntyped, "Watchers that are catching up.",
           census.behind);
  page.Add("etcd_debugging_mvcc_watch_stream_total", kUntyped, "Watch calls.", census.streams);
  page.Add("etcd_debugging_mvcc_events_total", kCounter, "Changes sent to watchers.",
           census.events);
}

void WriteLeasesAndSessions(Page& page, observe::Coordinator& coordinator) {
  const observe::LeaseKeeper::Tally& leases = coordinator.leases().tally();
  page.Add("watchkv_leases", kGauge, "Leases that exist now.", coordinator.leases().size());
  page.Add("etcd_debugging_lease_granted_total", kCounter, "Leases granted.", leases.granted);
  page.Add("etcd_debugging_lease_revoked_total", kCounter, "Leases revoked or expired.",
           leases.ended);
  page.Add("etcd_debugging_server_lease_expired_total", kCounter, "Leases expired.",
           leases.expired);
  page.Add("watchkv_sync_evictions_total", kCounter, "Sync watchers that missed their deadline.",
           coordinator.sessions().evictions());
}

void WriteObservers(Page& page, const v1::ListObserversResponse& list) {
  const auto by_observer = [&](const char* name, const char* help, auto value_of) {
    page.Begin(name, kGauge, help);
    for (const Observer& observer : list.observers()) {
      page.Sample(Label("observer", observer.name()),
                  static_cast<double>(std::invoke(value_of, observer)));
    }
  };
  by_observer("watchkv_observer_backlog", "Dirty keys.", &Observer::backlog);
  by_observer("watchkv_observer_oldest_age_seconds", "How long the oldest has been dirty.",
              [](const Observer& one) { return static_cast<double>(one.oldest_age_ms()) / 1000; });
  by_observer("watchkv_observer_failing", "Dirty keys whose work has failed.", &Observer::failing);
  by_observer("watchkv_observer_workers", "Attached workers.", &Observer::workers);
}

}  // namespace watchkv::metrics
