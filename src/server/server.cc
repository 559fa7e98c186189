#include "server/server.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <sched.h>

#include <deque>

#include "api/methods.h"
#include "base/log.h"
#include "net/tcp_server.h"
#include "node/auto_compactor.h"
#include "node/space_monitor.h"
#include "server/process.h"

namespace watchkv::server {
namespace {

constexpr auto kDrainGrace = std::chrono::seconds(2);

unsigned UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : std::thread::hardware_concurrency();
}

unsigned NetworkThreads(const Config& config) {
  constexpr unsigned kMostByDefault = 16;
  if (config.network_threads != 0) return config.network_threads;
  return std::clamp(UsableCores() / 2, 1U, kMostByDefault);
}

Result<std::vector<net::Url>> ParseUrls(std::string_view flag,
                                        const std::vector<std::string>& texts) {
  std::vector<net::Url> urls;
  for (const std::string& text : texts) {
    Result<net::Url> url = net::Url::Parse(text);
    if (!url.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}: {}", flag, std::string(url.status().message())));
    }
    urls.push_back(*std::move(url));
  }
  return urls;
}

api::Settings SettingsOf(const Config& config, const node::Replica& replica,
                         const std::vector<net::Url>& client_urls,
                         const std::vector<net::Url>& peer_urls) {
  api::Settings settings{.max_request_bytes = config.max_request_bytes,
                         .max_txn_ops = config.max_txn_ops,
                         .quota_bytes = config.quota_backend_bytes,
                         .progress_notify_interval = config.watch_progress_notify_interval};
  settings.member.set_id(replica.identity().member_id());
  settings.member.set_name(config.name);
  for (const net::Url& url : client_urls) settings.member.add_clienturls(url.ToString());
  for (const net::Url& url : peer_urls) settings.member.add_peerurls(url.ToString());
  return settings;
}

std::string Join(const std::vector<net::Url>& urls) {
  return absl::StrJoin(urls, ",",
                       [](std::string* out, const auto& url) { *out += url.ToString(); });
}

disk::Path DataFolderOf(const Config& config) {
  const disk::Path path = config.data_dir.empty() ? config.name + ".watchkv" : config.data_dir;
  return path.has_filename() ? path : path.parent_path();
}

std::string EncodeOrigin(const node::Replica& replica) {
  etcdserverpb::ResponseHeader header;
  header.set_cluster_id(replica.identity().cluster_id());
  header.set_member_id(replica.identity().member_id());
  header.set_raft_term(replica.term());
  return header.SerializeAsString();
}

// Runs the threads until a stop signal. Each object here outlives the threads that use it.
void Serve(const Config& config, const api::Settings& settings, node::Replica& replica,
           std::deque<net::EventLoop>& loops, net::TcpServer& tcp, const std::string& addresses) {
  std::deque<watch::Hub> hubs;
  std::deque<api::Router> routers;
  std::optional<observe::Coordinator> coordinator;
  WorkerPool readers("reader", std::clamp(UsableCores(), 4U, 32U));
  for (net::EventLoop& loop : loops) hubs.emplace_back(loop, replica.store(), readers);
  std::vector<state::Notice> so_far = replica.Announce();
  node::Node node(replica, [&](const auto& changes, std::vector<state::Notice> notices) {
    for (watch::Hub& hub : hubs) hub.Notify(changes);
    coordinator->Notify(std::move(notices));
  });
  coordinator.emplace(loops.front(), node).Notify(std::move(so_far));

  node::SpaceMonitor space_monitor(loops.front(), node, replica, config.cache_bytes);
  node::AutoCompactor auto_compactor(
      loops.front(), node, replica.store(),
      {config.auto_compaction_period, config.auto_compaction_revisions});

  std::vector<net::TcpServer::Worker> workers;
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    routers.emplace_back(api::Context{.settings = settings,
                                      .loop = loops[i],
                                      .replica = replica,
                                      .store = replica.store(),
                                      .readers = readers,
                                      .hub = hubs[i],
                                      .node = node,
                                      .proposer = {node, loops[i]},
                                      .coordinator = *coordinator,
                                      .store_id = replica.identity().cluster_id(),
                                      .origin = EncodeOrigin(replica)});
    workers.push_back({&loops[i], &routers.back()});
    threads.push_back(StartThread("network", [&loop = loops[i]] { loop.Run(); }));
  }

  CatchStopSignals();
  tcp.Start(workers);
  LogInfo("ready to serve client requests on " + addresses);
  AwaitStopSignal();
  LogInfo("stopping");
  tcp.Shutdown(kDrainGrace);
  for (net::EventLoop& loop : loops) loop.Stop();
}

}  // namespace

absl::Status Run(const Config& config) {
  WATCHKV_ASSIGN_OR_RETURN(auto listened,
                           ParseUrls("--listen-client-urls", config.listen_client_urls));
  WATCHKV_ASSIGN_OR_RETURN(const auto advertised,
                           ParseUrls("--advertise-client-urls", config.advertise_client_urls));
  WATCHKV_ASSIGN_OR_RETURN(const auto listened_by_peers,
                           ParseUrls("--listen-peer-urls", config.listen_peer_urls));
  WATCHKV_ASSIGN_OR_RETURN(auto peer_urls, ParseUrls("--initial-advertise-peer-urls",
                                                     config.initial_advertise_peer_urls));
  if (peer_urls.empty()) peer_urls = listened_by_peers;
  if (peer_urls.empty()) peer_urls.push_back({"localhost", 2380});
  if (listened.empty()) return absl::InvalidArgumentError("--listen-client-urls names no URL");
  if (config.watch_progress_notify_interval.count() <= 0) {
    return absl::InvalidArgumentError("--watch-progress-notify-interval must be above zero");
  }
  PrepareProcess();

  // Ports come first, so that a busy one leaves no data folder behind.
  std::deque<net::EventLoop> loops(NetworkThreads(config));
  net::TcpServer tcp(loops.front());
  for (net::Url& url : listened) {
    WATCHKV_ASSIGN_OR_RETURN(url, tcp.Listen(url));
  }
  const disk::Path data_dir = DataFolderOf(config);
  WATCHKV_ASSIGN_OR_RETURN(const auto replica,
                           node::Replica::Open({.data_dir = data_dir,
                                                .peer_url = peer_urls.front().ToString(),
                                                .cache_bytes = config.cache_bytes}));

  const std::vector<net::Url>& client_urls = advertised.empty() ? listened : advertised;
  LogInfo(fmt::format("member {} is at revision {} in {}, advertised as {}", Quoted(config.name),
                      replica->store().window().current, Quoted(data_dir.native()),
                      Join(client_urls)));
  if (!listened_by_peers.empty()) LogInfo("a lone member opens no peer port");
  Serve(config, SettingsOf(config, *replica, client_urls, peer_urls), *replica, loops, tcp,
        Join(listened));
  return absl::OkStatus();
}

}  // namespace watchkv::server
