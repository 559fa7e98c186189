#include "config/table.h"

#include <algorithm>
#include <vector>

namespace watchkv::config {
namespace {

using net::TlsOptions;
using server::Config;

constexpr std::string_view kStorage = "it tunes etcd's storage";
constexpr std::string_view kPeers = "it tunes etcd's own protocol between members";
constexpr std::string_view kPings = "clients may ping at any rate, and the server sends no pings";
constexpr std::string_view kLeases = "leases always survive a restart, and never expire early";
constexpr std::string_view kDiagnosis = "it tunes etcd's own diagnostics";
constexpr std::string_view kV2 = "there is no v2 API";
constexpr std::string_view kObsolete = "etcd ignores it too";

constexpr std::string_view kNoDiscovery =
    "watchkv discovers no members; name them in --initial-cluster";

template <typename Field>
void Assign(Field& field, const Value& value) {
  if constexpr (std::is_integral_v<Field> && !std::is_same_v<Field, bool>) {
    field = static_cast<Field>(std::get<std::int64_t>(value));
  } else {
    field = std::get<Field>(value);
  }
}

template <typename Field>
auto Into(Field Config::* field) {
  return [field](Draft& draft, const Value& value) { Assign(draft.server.*field, value); };
}

template <typename Field>
auto Into(Field Draft::* field) {
  return [field](Draft& draft, const Value& value) { Assign(draft.*field, value); };
}

template <typename Field>
auto Into(TlsOptions Config::* side, Field TlsOptions::* field) {
  return [=](Draft& draft, const Value& value) { Assign(draft.server.*side.*field, value); };
}

Type OneOf(std::vector<std::string_view> choices) {
  return {.kind = Type::kText, .choices = std::move(choices)};
}

class Table {
 public:
  Table() {
    AddMember();
    AddTls();
    AddLimits();
    AddAuth();
    AddLogging();
    AddInternals();
    AddRefused();
  }

  std::span<const Flag> flags() const { return flags_; }

 private:
  using Names = std::initializer_list<std::string_view>;

  // A leading "?" marks a flag that is also known as experimental-NAME.
  void Add(Flag flag) {
    if (flag.name.starts_with('?')) {
      flag.name.remove_prefix(1);
      flag.old_name = "experimental-" + std::string(flag.name);
    }
    flags_.push_back(std::move(flag));
  }

  void Use(std::string_view name, const Type& type, decltype(Flag::store) store,
           std::string_view usual, std::string_view help) {
    Add({name, type, Flag::kImplemented, help, usual, std::move(store)});
  }

  void Ignore(std::string_view why, const Type& type, Names names) {
    for (const std::string_view name : names) Add({name, type, Flag::kNoEffect, why});
  }

  void Refuse(std::string_view why, const Type& type, std::string_view usual, Names names) {
    for (const std::string_view name : names) Add({name, type, Flag::kRefused, why, usual});
  }

  void AddMember() {
    Use("config-file", text_, nullptr, "", "A YAML file, read in place of flags and variables");
    Use("version", bool_, nullptr, "", "Print the version and exit");
    Use("name", text_, Into(&Config::name), "default", "This member's name");
    Use("data-dir", text_, Into(&Config::data_dir), "NAME.watchkv", "The data folder");
    Use("listen-client-urls", urls_, Into(&Config::listen_client_urls), "http://localhost:2379",
        "Where to listen for clients");
    Use("listen-client-http-urls", urls_, Into(&Config::listen_client_http_urls), "",
        "Serve HTTP here, and only gRPC on the client URLs");
    Use("listen-metrics-urls", urls_, Into(&Config::listen_metrics_urls), "",
        "Also serve /metrics and the health checks here");
    Use("advertise-client-urls", urls_, Into(&Config::advertise_client_urls), "where it listens",
        "Where clients reach this member");
    Use("listen-peer-urls", urls_, Into(&Config::listen_peer_urls), "",
        "Where to listen for other members; with none, the server stays alone");
    Use("initial-advertise-peer-urls", urls_, Into(&Config::initial_advertise_peer_urls),
        "where it listens", "Where other members reach this one");
    Use("initial-cluster", list_, Into(&Config::initial_cluster), "this member alone",
        "NAME=URL for each member, for a new data folder");
    Use("initial-cluster-state", OneOf({"new", "existing"}), Into(&Draft::initial_cluster_state),
        "new", "With existing, a new data folder joins a cluster that is running");
    Use("initial-cluster-token", text_, Into(&Config::initial_cluster_token), "etcd-cluster",
        "Tells a new cluster from others with the same URLs");
    Use("heartbeat-interval", {Type::kNumber, 1, 10'000}, Into(&Config::heartbeat_interval_ms),
        "100", "Milliseconds between a leader's heartbeats");
    Use("election-timeout", {Type::kNumber, 5, 50'000}, Into(&Config::election_timeout_ms), "1000",
        "Milliseconds without one until an election");
    Use("snapshot-catchup-bytes", {Type::kSize}, Into(&Config::snapshot_catchup_bytes), "256MiB",
        "Log to keep for a member that is away; past it, that one gets a checkpoint");
    Use("force-new-cluster", bool_, Into(&Config::force_new_cluster), "",
        "Make this member the whole cluster, after the others are lost for good");
    Use("cors", list_, Into(&Config::cors), "", "Origins whose pages may call the server, or *");
    Use("host-whitelist", list_, Into(&Config::host_whitelist), "",
        "More host names that HTTP requests may use, or *");
    Use("enable-grpc-gateway", bool_, Into(&Config::enable_grpc_gateway), "true",
        "Serve the API as JSON over HTTP");
  }

  void AddTls() {
    const auto both = [this](std::string_view for_clients, std::string_view for_peers,
                             const Type& type, auto field, std::string_view help) {
      Use(for_clients, type, Into(&Config::client_tls, field), "", help);
      Use(for_peers, type, Into(&Config::peer_tls, field), "", "The same, for peers");
    };
    both("cert-file", "peer-cert-file", text_, &TlsOptions::cert_file,
         "The certificate for https and unixs URLs, and its chain");
    both("key-file", "peer-key-file", text_, &TlsOptions::key_file, "That certificate's key");
    both("auto-tls", "peer-auto-tls", bool_, &TlsOptions::auto_tls,
         "Make a self-signed certificate in the data folder");
    both("trusted-ca-file", "peer-trusted-ca-file", text_, &TlsOptions::trusted_ca_file,
         "Demand a certificate from one of these authorities");
    both("client-cert-auth", "peer-client-cert-auth", bool_, &TlsOptions::client_cert_auth,
         "Take that certificate's Common Name for the caller's name");
    both("client-crl-file", "peer-crl-file", text_, &TlsOptions::crl_file,
         "Refuse the certificates on this revocation list");
    both("client-cert-allowed-cn", "peer-cert-allowed-cn", list_, &TlsOptions::allowed_cns,
         "Demand one of these Common Names");
    both("client-cert-allowed-hostname", "peer-cert-allowed-hostname", list_,
         &TlsOptions::allowed_hostnames, "Demand a certificate for one of these hosts");
    Use("peer-client-cert-file", text_, Into(&Config::peer_tls, &TlsOptions::client_cert_file),
        "--peer-cert-file", "The certificate shown when calling a peer");
    Use("peer-client-key-file", text_, Into(&Config::peer_tls, &TlsOptions::client_key_file),
        "--peer-key-file", "That certificate's key");
    Use("?peer-skip-client-san-verification", bool_,
        Into(&Config::peer_tls, &TlsOptions::skip_client_san_verification), "",
        "Let a peer call from an address that its certificate does not name");
    Use("self-signed-cert-validity", {Type::kNumber, 1, 1000},
        Into(&Config::self_signed_cert_years), "1", "Years for which such a certificate is made");
    Use("tls-min-version", OneOf({"TLS1.2", "TLS1.3"}), Into(&Draft::tls_min_version), "TLS1.2",
        "The oldest TLS allowed");
    Use("tls-max-version", OneOf({"TLS1.2", "TLS1.3"}), Into(&Draft::tls_max_version), "TLS1.3",
        "The newest TLS allowed");
    Use("cipher-suites", list_, Into(&Draft::cipher_suites), "ECDHE with AES-GCM or ChaCha20",
        "The suites for TLS 1.2, by Go's names");
    Ignore("the server never calls its own client port", text_,
           {"client-cert-file", "client-key-file"});
    Ignore("a client's address is never checked", bool_, {"skip-client-san-verification"});
  }

  void AddLimits() {
    Use("auto-compaction-mode", OneOf({"periodic", "revision"}), Into(&Draft::compaction_mode),
        "periodic", "What the retention counts");
    Use("auto-compaction-retention", text_, nullptr, "0, keep all",
        "History to keep: a duration or a number of hours, or of revisions");
    Use("quota-backend-bytes", signed_, Into(&Draft::quota_bytes), "0, no quota",
        "Raise NOSPACE when the store holds this much");
    Use("max-request-bytes", {Type::kNumber, 1, 1 << 30}, Into(&Config::max_request_bytes),
        "1572864", "The largest write");
    Use("max-txn-ops", {Type::kNumber, 1, std::numeric_limits<int>::max()},
        Into(&Config::max_txn_ops), "128", "The most operations in a transaction");
    Use("max-concurrent-streams", {Type::kNumber, 0, std::numeric_limits<std::uint32_t>::max()},
        Into(&Config::max_concurrent_streams), "", "The most open calls on a connection");
    Use("?watch-progress-notify-interval", duration_, Into(&Draft::progress_interval_ns), "10m",
        "How often an idle etcd watch hears of the revision, if it asked to");
    Use("memory-limit", {Type::kSize}, Into(&Config::memory_limit),
        "the machine's or the control group's", "The memory that buffers and limits are sized for");
    Use("max-connections", number_, Into(&Config::max_connections),
        "what memory and descriptors allow", "The most clients' connections");
    Use("request-idle-timeout", duration_, Into(&Draft::idle_timeout_ns), "30s",
        "How long an unfinished request may stay silent");
    Use("cache-bytes", {Type::kSize}, Into(&Config::cache_bytes), "a sixteenth of the memory",
        "Memory for current values");
    Use("wal-file-bytes", {Type::kNumber, 4 << 10, 256 << 20}, Into(&Config::wal_file_bytes),
        "16777216", "The size at which the Raft log begins a new file");
    Use("network-threads", {Type::kNumber, 0, 256}, Into(&Config::network_threads),
        "one per two cores", "Threads that serve connections");
  }

  void AddAuth() {
    Use("auth-token", text_, nullptr, "simple",
        "simple or jwt,OPTION=VALUE; both give signed tokens");
    Use("auth-token-ttl", {Type::kNumber, 0, std::numeric_limits<std::int32_t>::max()},
        Into(&Draft::token_ttl_seconds), "300", "Seconds that an unused token lasts");
    Use("bcrypt-cost", number_, Into(&Draft::bcrypt_cost), "10",
        "How slow a password is to hash, from 4 to 31");
  }

  void AddLogging() {
    Use("log-level", OneOf({"debug", "info", "warn", "error", "dpanic", "panic", "fatal"}),
        Into(&Draft::log_level), "info", "The least that is logged");
    Use("debug", bool_, Into(&Draft::debug), "", "The same as --log-level=debug");
    Use("log-format", OneOf({"plain", "console", "json"}), Into(&Draft::log_format), "plain",
        "How a line is written");
    Use("log-outputs", list_, Into(&Draft::log_outputs), "stderr",
        "stderr, stdout, systemd/journal or files");
    flags_.back().old_name = "log-output";
    Use("enable-log-rotation", bool_, Into(&Draft::rotate_log), "", "Rotate the log file");
    Use("log-rotation-config-json", text_, nullptr, R"({"maxsize":100,"maxage":0,"maxbackups":0})",
        "MiB per file, and days and files to keep");
  }

  void AddInternals() {
    Ignore("the log is kept in the data folder", text_, {"wal-dir"});
    Ignore("every write is synced before it is acknowledged", bool_, {"unsafe-no-fsync"});
    Ignore(kStorage, number_,
           {"snapshot-count", "max-snapshots", "max-wals", "?snapshot-catchup-entries",
            "?bootstrap-defrag-threshold-megabytes"});
    Ignore(kStorage, signed_, {"backend-batch-limit", "?compaction-batch-limit"});
    Ignore(kStorage, duration_, {"backend-batch-interval", "?compaction-sleep-interval"});
    Ignore(kStorage, text_, {"?backend-bbolt-freelist-type"});
    Ignore(kStorage, bool_,
           {"?memory-mlock", "experimental-txn-mode-write-with-shared-buffer",
            "experimental-stop-grpc-service-on-defrag", "next-cluster-version-compatible"});
    Ignore(kPeers, number_, {"max-learners"});
    Ignore(kPeers, bool_,
           {"initial-election-tick-advance", "pre-vote", "strict-reconfig-check",
            "experimental-initial-corrupt-check", "experimental-compact-hash-check-enabled"});
    Ignore(
        kPeers, duration_,
        {"raft-read-timeout", "raft-write-timeout", "?corrupt-check-time",
         "?compact-hash-check-time", "?downgrade-check-time", "discovery-dial-timeout",
         "discovery-request-timeout", "discovery-keepalive-time", "discovery-keepalive-timeout"});
    Ignore(kPeers, text_, {"discovery-fallback"});
    Ignore(kPings, duration_,
           {"grpc-keepalive-min-time", "grpc-keepalive-interval", "grpc-keepalive-timeout"});
    Ignore("listeners always set SO_REUSEADDR, and never SO_REUSEPORT", bool_,
           {"socket-reuse-address", "socket-reuse-port"});
    Ignore(
        kLeases, bool_,
        {"experimental-enable-lease-checkpoint", "experimental-enable-lease-checkpoint-persist"});
    Ignore("each gate tunes etcd's internals",
           {.kind = Type::kFeatureGates,
            .choices = {"AllAlpha", "AllBeta", "CompactHashCheck", "FastLeaseKeepAlive",
                        "InitialCorruptCheck", "LeaseCheckpoint", "LeaseCheckpointPersist",
                        "PriorityRequest", "SetMemberLocalAddr", "StopGRPCServiceOnDefrag",
                        "TxnModeWriteWithSharedBuffer"}},
           {"feature-gates"});
    Ignore(kDiagnosis, bool_, {"enable-pprof", "?enable-distributed-tracing"});
    Ignore(kDiagnosis, text_,
           {"logger", "log-package-levels", "metrics", "?distributed-tracing-address",
            "?distributed-tracing-service-name", "?distributed-tracing-instance-id"});
    Ignore(kDiagnosis, number_, {"?distributed-tracing-sampling-rate"});
    Ignore(kDiagnosis, duration_, {"?warning-apply-duration", "?warning-unary-request-duration"});
    Ignore(kV2, bool_, {"enable-v2"});
    Ignore(kV2, text_, {"v2-deprecation", "experimental-enable-v2v3"});
    Ignore(kV2, number_,
           {"proxy-failure-wait", "proxy-refresh-interval", "proxy-dial-timeout",
            "proxy-write-timeout", "proxy-read-timeout"});
    Ignore(kObsolete, {Type::kAnything},
           {"cluster-active-size", "cluster-remove-delay", "cluster-sync-interval", "config",
            "force", "max-result-buffer", "max-retry-attempts", "peer-heartbeat-interval",
            "peer-election-timeout", "retry-interval", "snapshot", "v", "vv", "test.coverprofile",
            "test.outputdir"});
  }

  void AddRefused() {
    Refuse(kNoDiscovery, text_, "",
           {"discovery", "discovery-proxy", "discovery-srv", "discovery-srv-name",
            "discovery-token", "discovery-cert", "discovery-key", "discovery-cacert",
            "discovery-user", "discovery-password"});
    Refuse(kNoDiscovery, list_, "", {"discovery-endpoints"});
    Refuse(kNoDiscovery, bool_, "true", {"discovery-insecure-transport"});
    Refuse(kNoDiscovery, bool_, "false", {"discovery-insecure-skip-tls-verify"});
    Refuse("watchkv is no proxy, and would serve a store of its own", text_, "off", {"proxy"});
  }

  const Type bool_{Type::kBool};
  const Type number_{Type::kNumber};
  const Type signed_{Type::kNumber, std::numeric_limits<std::int64_t>::min()};
  const Type duration_{Type::kDuration};
  const Type text_{Type::kText};
  const Type list_{Type::kList};
  const Type urls_{Type::kUrls};
  std::vector<Flag> flags_;
};

}  // namespace

std::span<const Flag> AllFlags() {
  static const Table table;
  return table.flags();
}

const Flag* FindFlag(std::string_view name) {
  const std::span<const Flag> flags = AllFlags();
  const auto found = std::ranges::find_if(flags, [name](const Flag& flag) {
    return flag.name == name || (!name.empty() && flag.old_name == name);
  });
  return found == flags.end() ? nullptr : &*found;
}

}  // namespace watchkv::config
