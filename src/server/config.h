#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/memory.h"
#include "net/tls_options.h"

namespace watchkv::server {

struct Config {
  std::string name = "default";
  // Empty means NAME.watchkv in the working folder.
  std::string data_dir;
  // Port 0 takes a free port; the line "ready to serve client requests" names it.
  std::vector<std::string> listen_client_urls{"http://localhost:2379"};
  // If any, HTTP is served here alone, and listen_client_urls serve only gRPC.
  std::vector<std::string> listen_client_http_urls;
  // Further URLs that serve only /metrics, /health, /livez and /readyz.
  std::vector<std::string> listen_metrics_urls;
  // Empty means the URLs listened on.
  std::vector<std::string> advertise_client_urls;
  // With none, the server has no peer port, and stays alone.
  std::vector<std::string> listen_peer_urls;
  // What MemberList shows. Empty means listen_peer_urls, or else http://localhost:2380.
  std::vector<std::string> initial_advertise_peer_urls;

  // These three count only for a new data folder. NAME=URL items; empty means this member alone.
  std::vector<std::string> initial_cluster;
  std::string initial_cluster_token = "etcd-cluster";
  bool join_existing = false;
  bool force_new_cluster = false;
  std::uint64_t heartbeat_interval_ms = 100;
  std::uint64_t election_timeout_ms = 1000;
  // How much log is kept for a member that is away.
  std::uint64_t snapshot_catchup_bytes = 256 << 20;
  // Past this, the Raft log begins a new file.
  std::uint64_t wal_file_bytes = 16 << 20;

  net::TlsOptions client_tls;
  net::TlsOptions peer_tls;
  int self_signed_cert_years = 1;

  // Origins ("https://app.example") whose pages may call the server; "*" is any. Empty: none.
  std::vector<std::string> cors;
  // Host names that an HTTP request may use, besides IP addresses, localhost and the names
  // listened on or advertised; "*" is any.
  std::vector<std::string> host_whitelist;
  bool enable_grpc_gateway = true;
  // Open calls on one HTTP/2 connection. Zero means the transport's default.
  std::uint32_t max_concurrent_streams = 0;

  // How long an unused token lasts.
  std::chrono::milliseconds auth_token_ttl = std::chrono::minutes(5);
  int bcrypt_cost = 10;

  std::size_t max_request_bytes = 3 << 19;
  int max_txn_ops = 128;
  // Zero: none, so only a want of disk or memory raises NOSPACE.
  std::uint64_t quota_backend_bytes = 0;
  // Compact to the revision of this long ago, or to this many revisions back. Zero: never.
  std::chrono::milliseconds auto_compaction_period{0};
  std::int64_t auto_compaction_revisions = 0;
  // How often an idle etcd watch that set progress_notify hears of the revision.
  std::chrono::milliseconds watch_progress_notify_interval = std::chrono::minutes(10);
  // What buffers, caches and limits are sized for. The machine and the control group may lower it.
  std::uint64_t memory_limit = MemoryLimitBytes();
  // Zero means as many as the memory and the descriptors allow.
  std::size_t max_connections = 0;
  // For the next byte of an unfinished request.
  std::chrono::milliseconds request_idle_timeout = std::chrono::seconds(30);
  // Memory for current values; the rest are read from disk.
  std::size_t cache_bytes = memory_limit / 16;
  // Zero means one for every two cores.
  unsigned network_threads = 0;
};

}  // namespace watchkv::server
