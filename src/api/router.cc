#include "api/router.h"

#include <google/protobuf/descriptor.h>

#include "api/errors.h"

namespace watchkv::api {
namespace {

class Leaderless final : public net::CallHandler {
 public:
  explicit Leaderless(net::Call& call) { call.Finish(ForClient(Refuse(Refusal::kNoLeader))); }
  void OnMessage(std::string_view) override {}
};

}  // namespace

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
  if (!context_.standing.alone) {
    need_solitude_.FinishAll(ForClient(Refuse(Refusal::kLeaderChanged)));
  }
  relay_.OnStanding();
}

}  // namespace watchkv::api
