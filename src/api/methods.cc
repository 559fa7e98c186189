#include "api/methods.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <set>

#include "api/errors.h"
#include "base/check.h"

namespace watchkv::api {
namespace {

class Leaderless final : public net::CallHandler {
 public:
  explicit Leaderless(net::Call& call) { call.Finish(ForClient(Refuse(Refusal::kNoLeader))); }
  void OnMessage(std::string_view) override {}
};

}  // namespace

std::string Method::path() const { return fmt::format("/{}/{}", service, name); }

const Method* FindMethod(std::string_view path) {
  static const auto by_path = [] {
    absl::flat_hash_map<std::string, const Method*> paths;
    for (const Method& method : AllMethods()) {
      paths[method.path()] = &method;
    }
    return paths;
  }();
  const auto found = by_path.find(absl::string_view(path.data(), path.size()));
  return found == by_path.end() ? nullptr : found->second;
}

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> methods = [] {
    std::vector<Method> all;
    for (const auto& part :
         {KvMethods(), EtcdWatchMethods(), NativeWatchMethods(), ListMethods(), SyncMethods(),
          ObserverMethods(), WorkerMethods(), InspectMethods(), LeaseMethods(),
          MaintenanceMethods(), SnapshotMethods(), ClusterMethods(), AuthMethods(), LoginMethods(),
          LockMethods(), ElectionMethods(), HealthMethods(), ReflectionMethods()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    for (Method& method : all) {
      method.descriptor = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
          fmt::format("{}.{}", method.service, method.name));
      WATCHKV_CHECK(method.descriptor != nullptr);
    }
    return all;
  }();
  return methods;
}

std::vector<std::string> AllServices() {
  std::set<std::string> services;
  for (const Method& method : AllMethods()) services.emplace(method.service);
  return {services.begin(), services.end()};
}

std::unique_ptr<net::CallHandler> Router::Open(std::string_view path, net::Call& call) {
  const Method* method = FindMethod(path);
  return method ? Open(*method, call) : nullptr;
}

bool Router::Has(std::string_view path) const { return FindMethod(path) != nullptr; }

std::unique_ptr<net::CallHandler> Router::Open(const Method& method, net::Call& call) {
  call.meter().Start(stats_[RowOf(method)]);
  if (!context_.node.has_peer_port()) return method.open(context_, call);
  const bool streams = method.descriptor->server_streaming();
  if (streams || context_.standing.cut_off) {
    const bool needs_leader =
        (streams && method.service == kNativeService) || call.metadata("hasleader") == "true";
    if (needs_leader && context_.standing.cut_off) return std::make_unique<Leaderless>(call);
    if (needs_leader) need_leader_.Add(call);
  }
  if (!streams && !context_.standing.alone && !context_.standing.cut_off) need_node_.Add(call);
  if (method.venue != Venue::kHere) {
    if (!context_.standing.alone) return relay_.Open(method, call);
    if (streams) need_solitude_.Add(call);
  }
  return method.open(context_, call);
}

void Router::GiveUpCalls() { need_node_.FinishAll(ForClient(Refuse(Refusal::kTimedOut))); }

void Router::RefreshStanding() {
  context_.standing = context_.node.standing();
  etcdserverpb::ResponseHeader header;
  header.set_cluster_id(context_.replica.identity().cluster_id());
  header.set_member_id(context_.node.id());
  header.set_raft_term(context_.standing.term);
  context_.origin = header.SerializeAsString();
  if (context_.standing.cut_off) need_leader_.FinishAll(ForClient(Refuse(Refusal::kNoLeader)));
  if (!context_.standing.alone)
    need_solitude_.FinishAll(ForClient(Refuse(Refusal::kLeaderChanged)));
  relay_.OnStanding();
}

}  // namespace watchkv::api
