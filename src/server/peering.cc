#include "server/peering.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/random_id.h"
#include "node/joining.h"

namespace watchkv::server {
namespace {

// Being a moment late, as at a start or after an election, must not cost a checkpoint.
constexpr std::uint64_t kLeastCatchUpBytes = 1 << 20;

std::vector<std::string> TextsOf(const Urls& urls) {
  std::vector<std::string> texts(urls.size());
  std::ranges::transform(urls, texts.begin(), &net::Url::ToString);
  return texts;
}

absl::Status NeedsPeerPort() {
  return Invalid("this member has others in its cluster, so it needs --listen-peer-urls");
}

}  // namespace

absl::Status Peering::Listen() {
  for (net::Url& url : addresses_.listened_by_peers) {
    auto listener = net::LinkListener::Listen(loop_, url, &security_.for_peers());
    WATCHKV_RETURN_IF_ERROR(AdviseOnPort(listener.status(), "--listen-peer-urls"));
    url = listeners_.emplace_back(*std::move(listener))->url();
  }
  return absl::OkStatus();
}

Result<node::Founding> Peering::Found() {
  WATCHKV_ASSIGN_OR_RETURN(
      const auto cluster,
      node::InitialCluster::Parse(config_.initial_cluster, config_.name,
                                  TextsOf(urls_are_only_listed() ? Urls() : addresses_.peer_urls()),
                                  config_.initial_cluster_token));
  if (cluster.founders.size() > 1 && listeners_.empty()) return NeedsPeerPort();
  if (config_.force_new_cluster) {
    return Invalid("--force-new-cluster needs a member's data, and the data folder is empty");
  }
  if (!config_.join_existing) return cluster.Found();
  WATCHKV_RETURN_IF_ERROR(security_.LoadAutomatic(addresses_));
  return node::AskToJoin(cluster, &security_.for_peers());
}

replication::Consensus::Options Peering::ConsensusOptions() const {
  return {.timing = {config_.heartbeat_interval_ms, config_.election_timeout_ms},
          .catch_up_bytes = std::max(config_.snapshot_catchup_bytes, kLeastCatchUpBytes),
          .file_bytes = config_.wal_file_bytes,
          .force_alone = config_.force_new_cluster,
          .seed = static_cast<std::uint32_t>(RandomId())};
}

Result<node::Node::Options> Peering::NodeOptions(const replication::Membership& members) {
  const bool alone = members.members_size() == 1;
  if (!alone && listeners_.empty()) return NeedsPeerPort();
  if (config_.force_new_cluster) {
    LogWarning("this member is now the whole cluster; drop --force-new-cluster before adding any");
  }
  node::Node::Options options{.tls = &security_.for_peers(),
                              .max_request_bytes = config_.max_request_bytes};
  for (const auto& listener : listeners_) options.listeners.push_back(listener.get());
  options.self.set_name(config_.name);
  for (const std::string& url : TextsOf(addresses_.client_urls()))
    options.self.add_client_urls(url);
  // Nobody relies on a lone member's address yet, so the flags may still change it.
  if (alone && !listeners_.empty() && !urls_are_only_listed()) {
    for (const std::string& url : TextsOf(addresses_.peer_urls())) options.self.add_peer_urls(url);
  }
  return options;
}

}  // namespace watchkv::server
