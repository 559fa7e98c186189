#include "server/server.h"

#include <fmt/core.h>
#include <sched.h>

#include <deque>

#include "api/router.h"
#include "base/log.h"
#include "disk/room.h"
#include "http/routes.h"
#include "net/limits.h"
#include "node/auto_compactor.h"
#include "node/space_monitor.h"
#include "server/addresses.h"
#include "server/dispatcher.h"
#include "server/peering.h"
#include "server/process.h"
#include "server/security.h"
#include "server/stall_watch.h"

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

api::Settings SettingsOf(const Config& config) {
  return {.max_request_bytes = config.max_request_bytes,
          .max_txn_ops = config.max_txn_ops,
          .quota_bytes = config.quota_backend_bytes,
          .progress_notify_interval = config.watch_progress_notify_interval,
          .token_ttl = config.auth_token_ttl,
          .bcrypt_cost = config.bcrypt_cost};
}

http::Guard GuardOf(const Config& config, const Addresses& addresses) {
  std::vector<std::string> hosts = addresses.HostNames();
  hosts.insert(hosts.end(), config.host_whitelist.begin(), config.host_whitelist.end());
  return {config.cors, hosts};
}

net::Service ServiceOf(const Config& config, api::Router& grpc, http::Routes& http) {
  const std::uint32_t streams = config.max_concurrent_streams;
  return {
      .grpc = &grpc,
      .http = &http,
      .max_message_bytes = config.max_request_bytes + net::kMessageSlackBytes,
      .max_streams = std::min(streams != 0 ? streams : UINT32_MAX, net::kMaxStreamsPerConnection)};
}

net::Budget::Limits LimitsOf(const Config& config) {
  auto limits = net::Budget::Limits::For(MemoryLimitBytes(), DescriptorLimit(),
                                         config.max_request_bytes + net::kMessageSlackBytes,
                                         config.request_idle_timeout);
  if (config.max_connections > limits.connections) {
    LogWarning(fmt::format("lowering --max-connections to {}, for want of memory or descriptors",
                           limits.connections));
  } else if (config.max_connections != 0) {
    limits.connections = config.max_connections;
  }
  return limits;
}

disk::Path DataFolderOf(const Config& config) {
  const disk::Path path = config.data_dir.empty() ? config.name + ".watchkv" : config.data_dir;
  return path.has_filename() ? path : path.parent_path();
}

// Runs the threads until a stop signal. Each object here outlives the threads that use it.
absl::Status Serve(const Config& config, node::Replica& replica, std::deque<net::EventLoop>& loops,
                   net::SocketServer& sockets, const Addresses& addresses, Peering& peering) {
  WATCHKV_ASSIGN_OR_RETURN(node::Node::Options options,
                           peering.NodeOptions(replica.consensus().membership()));
  disk::SetWaitingForRoom(true);
  const api::Settings settings = SettingsOf(config);
  Dispatcher dispatcher;
  node::Node node(peering.loop(), replica, dispatcher, std::move(options));
  observe::Coordinator coordinator(loops.front(), node);
  std::deque<watch::Hub> hubs;
  std::deque<api::Router> routers;
  WorkerPool readers("reader", std::clamp(UsableCores(), 4U, 32U));
  for (net::EventLoop& loop : loops) hubs.emplace_back(loop, replica.store(), readers);

  node::SpaceMonitor space_monitor(loops.front(), node, replica, config.cache_bytes);
  node::AutoCompactor auto_compactor(
      loops.front(), node, replica.store(),
      {config.auto_compaction_period, config.auto_compaction_revisions});

  const http::Guard guard = GuardOf(config, addresses);
  std::deque<http::Routes> routes;
  std::optional<metrics::Scraper> scraper;
  WorkerPool hashers("hasher", std::clamp(UsableCores() / 2, 1U, 8U));
  WorkerPool transcoders("transcoder", std::clamp(UsableCores(), 2U, 16U));
  // Its own, so that a huge JSON reply does not make the server look dead to Prometheus.
  WorkerPool scrapes("scraper", 1);
  scraper.emplace(scrapes);

  std::vector<net::SocketServer::Worker> workers;
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    routers.emplace_back(api::Context{.settings = settings,
                                      .loop = loops[i],
                                      .budget = sockets.budget(),
                                      .replica = replica,
                                      .store = replica.store(),
                                      .readers = readers,
                                      .hashers = hashers,
                                      .hub = hubs[i],
                                      .hubs = hubs,
                                      .node = node,
                                      .proposer = {node, loops[i]},
                                      .coordinator = coordinator},
                         i);
    scraper->Add(routers.back());
    routes.emplace_back(http::Context{.loop = loops[i],
                                      .methods = routers.back(),
                                      .transcoders = transcoders,
                                      .guard = guard,
                                      .scraper = *scraper,
                                      .gateway_enabled = config.enable_grpc_gateway});
    workers.push_back({&loops[i], ServiceOf(config, routers.back(), routes.back())});
  }

  CatchStopSignals();
  dispatcher.Connect(routers, {&readers, &hashers, &scrapes});
  node.Start();
  const StallWatch stall_watch(node, routers);
  threads.reserve(loops.size());
  for (net::EventLoop& loop : loops) {
    threads.push_back(StartThread("network", [&loop] { loop.Run(); }));
  }
  sockets.Start(workers);
  if (node.has_peer_port()) LogInfo("listening for peers on " + Join(addresses.listened_by_peers));
  if (!addresses.http.empty()) LogInfo("serving HTTP on " + Join(addresses.http));
  if (!addresses.metrics.empty()) LogInfo("serving metrics on " + Join(addresses.metrics));
  LogInfo("ready to serve client requests on " + Join(addresses.clients));
  AnnounceReady();
  AwaitStopSignal();
  LogInfo("stopping");
  disk::SetWaitingForRoom(false);
  node.HandOver();
  sockets.Shutdown(kDrainGrace);
  node.Stop();
  for (net::EventLoop& loop : loops) loop.Stop();
  threads.clear();
  dispatcher.Disconnect();
  return dispatcher.expulsion();
}

}  // namespace

absl::Status Run(const Config& config) {
  WATCHKV_ASSIGN_OR_RETURN(Addresses addresses, Addresses::Of(config));
  if (config.watch_progress_notify_interval.count() <= 0) {
    return absl::InvalidArgumentError("--watch-progress-notify-interval must be above zero");
  }
  PrepareProcess();
  CapMemory(config.memory_limit);
  const disk::Path data_dir = DataFolderOf(config);
  Security security(config, data_dir);
  WATCHKV_RETURN_IF_ERROR(security.LoadGiven());
  net::Budget budget(LimitsOf(config));

  // Ports come first, so that a busy one leaves no data folder behind.
  std::deque<net::EventLoop> loops(NetworkThreads(config));
  net::SocketServer sockets(loops.front(), budget, security.for_clients());
  WATCHKV_RETURN_IF_ERROR(addresses.Listen(sockets));
  Peering peering(config, addresses, security);
  WATCHKV_RETURN_IF_ERROR(peering.Listen());
  WATCHKV_ASSIGN_OR_RETURN(const auto replica,
                           node::Replica::Open({.data_dir = data_dir,
                                                .found = [&peering] { return peering.Found(); },
                                                .cache_bytes = config.cache_bytes,
                                                .consensus = peering.ConsensusOptions()}));
  WATCHKV_RETURN_IF_ERROR(security.LoadAutomatic(addresses));

  LogInfo(fmt::format("member {} is at revision {} in {}, advertised as {}", Quoted(config.name),
                      replica->store().window().current, Quoted(data_dir.native()),
                      Join(addresses.client_urls())));
  return Serve(config, *replica, loops, sockets, addresses, peering);
}

}  // namespace watchkv::server
