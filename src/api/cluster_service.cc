// etcd's Cluster service, and Maintenance.MoveLeader.
#include "api/handler.h"
#include "api/methods.h"
#include "base/random_id.h"
#include "etcd/cluster.pb.h"
#include "net/url.h"

namespace watchkv::api {
namespace {

using etcdserverpb::MemberAddRequest;
using etcdserverpb::MemberListRequest;
using etcdserverpb::MemberPromoteRequest;
using etcdserverpb::MemberRemoveRequest;
using etcdserverpb::MemberUpdateRequest;
using etcdserverpb::MoveLeaderRequest;
using node::MemberChange;
using replication::Membership;

etcdserverpb::Member ShownMember(const replication::Member& member) {
  etcdserverpb::Member shown;
  shown.set_id(member.id());
  shown.set_name(member.name());
  *shown.mutable_peerurls() = member.peer_urls();
  *shown.mutable_clienturls() = member.client_urls();
  shown.set_islearner(member.role() == replication::Member::LEARNER);
  return shown;
}

// As in etcd, they are in order of id, and the header has no revision.
template <typename Response>
state::Reply WithMembers(Response response, const Membership& members) {
  for (const replication::Member& member : members.members()) {
    *response.add_members() = ShownMember(member);
  }
  std::ranges::sort(*response.mutable_members(), {}, &etcdserverpb::Member::id);
  return {response.SerializeAsString()};
}

Result<std::vector<std::string>> PeerUrlsOf(const auto& request) {
  constexpr int kMostUrls = 16;
  constexpr std::size_t kLongestUrl = 1024;
  absl::Status invalid = absl::InvalidArgumentError("etcdserver: given member URLs are invalid");
  if (request.peerurls().empty() || request.peerurls_size() > kMostUrls) return invalid;
  std::set<std::string> urls;
  for (const std::string& text : request.peerurls()) {
    const Result<net::Url> url = net::Url::Parse(text);
    if (!url.ok() || text.size() > kLongestUrl) return invalid;
    urls.insert(url->ToString());
  }
  return std::vector(urls.begin(), urls.end());
}

class MemberListHandler final : public SingleRequestHandler<MemberListRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  // Tools list the members right after changing them, without asking for it to be linearizable.
  Freshness FreshnessOf(const MemberListRequest& request) const override {
    if (request.linearizable()) return Freshness::kRequired;
    return FreshIfLed();
  }

  void OnRequest(MemberListRequest, std::string_view) override {
    Answer(WithMembers(etcdserverpb::MemberListResponse(), *context_.standing.members));
  }
};

template <typename Request>
class MemberChangeHandler : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 protected:
  // All the service's other responses have the same fields.
  virtual void OnChanged(const Membership& members) {
    this->Answer(WithMembers(etcdserverpb::MemberListResponse(), members));
  }

  void Change(MemberChange change) {
    this->set_rechecks(false);
    this->context_.node.Change(std::move(change),
                               this->FromAnyThread([this](const Result<Membership>& members) {
                                 members.ok() ? OnChanged(*members) : this->Fail(members.status());
                               }));
  }
};

class MemberAddHandler final : public MemberChangeHandler<MemberAddRequest> {
 public:
  using MemberChangeHandler::MemberChangeHandler;

 private:
  void OnRequest(MemberAddRequest request, std::string_view) override {
    auto urls = PeerUrlsOf(request);
    if (!urls.ok()) return Fail(urls.status());
    if (!context_.node.has_peer_port()) {
      return Fail(absl::FailedPreconditionError(
          "watchkv: this server has no peer port; restart it with --listen-peer-urls first"));
    }
    Change({MemberChange::Kind::kAdd, id_, *std::move(urls), request.islearner()});
  }

  void OnChanged(const Membership& members) override {
    etcdserverpb::MemberAddResponse response;
    *response.mutable_member() = ShownMember(*replication::FindMember(members, id_));
    Answer(WithMembers(response, members));
  }

  const replication::MemberId id_ = RandomId();
};

class MemberUpdateHandler final : public MemberChangeHandler<MemberUpdateRequest> {
 public:
  using MemberChangeHandler::MemberChangeHandler;

 private:
  void OnRequest(MemberUpdateRequest request, std::string_view) override {
    auto urls = PeerUrlsOf(request);
    if (!urls.ok()) return Fail(urls.status());
    Change({MemberChange::Kind::kUpdate, request.id(), *std::move(urls)});
  }
};

template <typename Request, MemberChange::Kind kKind>
class MemberByIdHandler final : public MemberChangeHandler<Request> {
 public:
  using MemberChangeHandler<Request>::MemberChangeHandler;

 private:
  void OnRequest(Request request, std::string_view) override {
    this->Change({kKind, request.id()});
  }
};

class MoveLeaderHandler final : public MemberChangeHandler<MoveLeaderRequest> {
 public:
  using MemberChangeHandler::MemberChangeHandler;

 private:
  void OnRequest(MoveLeaderRequest request, std::string_view) override {
    if (request.targetid() == 0) return Fail(Refuse(Refusal::kBadTransferee));
    Change({MemberChange::Kind::kMoveLeader, request.targetid()});
  }

  void OnChanged(const Membership&) override { AnswerEmpty(absl::OkStatus()); }
};

using MemberRemoveHandler = MemberByIdHandler<MemberRemoveRequest, MemberChange::Kind::kRemove>;
using MemberPromoteHandler = MemberByIdHandler<MemberPromoteRequest, MemberChange::Kind::kPromote>;

}  // namespace

std::vector<Method> ClusterMethods() {
  constexpr std::string_view kService = "etcdserverpb.Cluster";
  constexpr Venue kLeader = Venue::kLeader;
  return {
      Method::Of<MemberListHandler, AnyUser>(kService, "MemberList", {"/v3/cluster/member/list"}),
      Method::Of<MemberAddHandler, RootOnly>(kService, "MemberAdd", {"/v3/cluster/member/add"},
                                             kLeader),
      Method::Of<MemberUpdateHandler, RootOnly>(kService, "MemberUpdate",
                                                {"/v3/cluster/member/update"}, kLeader),
      Method::Of<MemberRemoveHandler, RootOnly>(kService, "MemberRemove",
                                                {"/v3/cluster/member/remove"}, kLeader),
      Method::Of<MemberPromoteHandler, RootOnly>(kService, "MemberPromote",
                                                 {"/v3/cluster/member/promote"}, kLeader),
      Method::Of<MoveLeaderHandler, RootOnly>(kMaintenanceService, "MoveLeader",
                                              {"/v3/maintenance/transfer-leadership"}, kLeader)};
}

}  // namespace watchkv::api
