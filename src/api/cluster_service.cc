// etcd's Cluster service, for a cluster of one.
#include "api/handler.h"
#include "api/methods.h"
#include "disk/meta.h"
#include "net/url.h"

namespace watchkv::api {
namespace {

using etcdserverpb::MemberListRequest;
using etcdserverpb::MemberPromoteRequest;
using etcdserverpb::MemberRemoveRequest;
using etcdserverpb::MemberUpdateRequest;
using state::Reply;

template <typename Request>
class MemberHandler : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 protected:
  absl::Status CheckMember(std::uint64_t id) const {
    if (id == this->context_.settings.member.id()) return absl::OkStatus();
    return absl::NotFoundError("etcdserver: member not found");
  }

  // All the service's responses have the same fields.
  void AnswerWithMembers() {
    this->AnswerWithRead([&context = this->context_](store::Reader& reader) -> Result<Reply> {
      WATCHKV_RETURN_IF_ERROR(reader.RequireDisk());
      WATCHKV_ASSIGN_OR_RETURN(const auto update,
                               disk::GetMeta<MemberUpdateRequest>(context.replica.database()));
      etcdserverpb::MemberListResponse response;
      etcdserverpb::Member& member = *response.add_members() = context.settings.member;
      if (update.id() == member.id()) *member.mutable_peerurls() = update.peerurls();
      // As in etcd, the header has no revision.
      return Reply{response.SerializeAsString()};
    });
  }
};

class ListHandler final : public MemberHandler<MemberListRequest> {
 public:
  using MemberHandler::MemberHandler;

 private:
  void OnRequest(MemberListRequest, std::string_view) override { AnswerWithMembers(); }
};

class UpdateHandler final : public MemberHandler<MemberUpdateRequest> {
 public:
  using MemberHandler::MemberHandler;

 private:
  void OnRequest(MemberUpdateRequest request, std::string_view) override {
    const auto valid = [](const std::string& url) { return net::Url::Parse(url).ok(); };
    if (request.peerurls().empty() || !std::ranges::all_of(request.peerurls(), valid)) {
      return Fail(absl::InvalidArgumentError("etcdserver: given member URLs are invalid"));
    }
    if (const absl::Status known = CheckMember(request.id()); !known.ok()) return Fail(known);
    request.DiscardUnknownFields();
    Submit(internal::Command::kUpdateMember, request.SerializeAsString(), Growth::kNone,
           [this](const Result<Reply>& reply) {
             reply.ok() ? AnswerWithMembers() : Fail(reply.status());
           });
  }
};

class RemoveHandler final : public MemberHandler<MemberRemoveRequest> {
 public:
  using MemberHandler::MemberHandler;

 private:
  void OnRequest(MemberRemoveRequest request, std::string_view) override {
    if (const absl::Status known = CheckMember(request.id()); !known.ok()) return Fail(known);
    Fail(absl::FailedPreconditionError(
        "etcdserver: re-configuration failed due to not enough started members"));
  }
};

class PromoteHandler final : public MemberHandler<MemberPromoteRequest> {
 public:
  using MemberHandler::MemberHandler;

 private:
  void OnRequest(MemberPromoteRequest request, std::string_view) override {
    if (const absl::Status known = CheckMember(request.id()); !known.ok()) return Fail(known);
    Fail(absl::FailedPreconditionError("etcdserver: can only promote a learner member"));
  }
};

}  // namespace

std::vector<Method> ClusterMethods() {
  constexpr std::string_view kService = "etcdserverpb.Cluster";
  return {
      Method::Of<ListHandler, AnyUser>(kService, "MemberList", {"/v3/cluster/member/list"}),
      Method::Of<UpdateHandler, RootOnly>(kService, "MemberUpdate", {"/v3/cluster/member/update"}),
      Method::Of<RemoveHandler, RootOnly>(kService, "MemberRemove", {"/v3/cluster/member/remove"}),
      Method::Of<PromoteHandler, RootOnly>(kService, "MemberPromote",
                                           {"/v3/cluster/member/promote"})};
}

}  // namespace watchkv::api
