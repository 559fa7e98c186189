// etcd's Lease service.
#include <deque>

#include "api/handler.h"
#include "api/lease_id.h"
#include "api/methods.h"
#include "etcd/lease.pb.h"

namespace watchkv::api {
namespace {

using etcdserverpb::LeaseGrantRequest;
using etcdserverpb::LeaseKeepAliveRequest;
using etcdserverpb::LeaseKeepAliveResponse;
using etcdserverpb::LeaseLeasesRequest;
using etcdserverpb::LeaseRevokeRequest;
using etcdserverpb::LeaseTimeToLiveRequest;
using internal::Command;
using observe::Coordinator;
using state::Reply;

constexpr std::int64_t kShortestTtl = 2;
constexpr std::int64_t kLongestTtl = 9'000'000'000;
// On one stream. Past it, flow control pushes back.
constexpr std::size_t kMostUnansweredRenewals = 1024;

class GrantHandler final : public SingleRequestHandler<LeaseGrantRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshnessOfWrite(); }

  void OnRequest(LeaseGrantRequest request, std::string_view) override {
    if (request.ttl() > kLongestTtl) return Fail(Refuse(Refusal::kLeaseTooLong));
    internal::Lease lease;
    lease.set_id(request.id() != 0 ? request.id() : NewLeaseId());
    // As in etcd, a lease outlasts an election.
    const auto election_ms = static_cast<std::int64_t>(context_.node.timing().election);
    lease.set_ttl_seconds(
        std::max({request.ttl(), kShortestTtl, (3 * election_ms / 2 + 999) / 1000}));
    Submit(Command::kGrant, lease.SerializeAsString(), Growth::kMayGrow,
           [this, id = lease.id(), ttl = lease.ttl_seconds()](Result<Reply> reply) {
             using Response = etcdserverpb::LeaseGrantResponse;
             if (!reply.ok()) return Fail(reply.status());
             wire::AppendNumber(reply->body, Response::kIDFieldNumber, id);
             wire::AppendNumber(reply->body, Response::kTTLFieldNumber, ttl);
             Answer(std::move(reply));
           });
  }
};

class RevokeHandler final : public SingleRequestHandler<LeaseRevokeRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshnessOfWrite(); }

  void OnRequest(LeaseRevokeRequest request, std::string_view) override {
    internal::EndLease command;
    command.set_id(request.id());
    Submit(Command::kEndLease, command.SerializeAsString(), Growth::kNone,
           [this](Result<Reply> reply) { Answer(std::move(reply)); });
  }
};

class KeepAliveHandler final : public Handler<LeaseKeepAliveRequest> {
 public:
  using Handler::Handler;

  void OnHalfClose() override {
    request_ended_ = true;
    SendAnswers();
  }
  void OnWritable() override { SendAnswers(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  struct Renewal {
    std::int64_t lease;
    // From before the renewal, so that a client may take the lease to be alive at this revision.
    store::Revision revision;
    std::optional<std::int64_t> ttl;
  };

  void OnRequest(LeaseKeepAliveRequest request, std::string_view) override {
    const std::size_t number = answered_ + renewals_.size();
    renewals_.push_back({request.id(), context_.store.window().current});
    auto done = FromAnyThread([this, number](const Result<std::int64_t>& ttl) {
      if (!ttl.ok()) return Fail(ttl.status());
      renewals_[number - answered_].ttl = *ttl;
      SendAnswers();
    });
    Coordinate([id = request.id(), done = std::move(done)](Coordinator& coordinator) mutable {
      coordinator.leases().Renew(id, std::move(done));
    });
    if (renewals_.size() >= kMostUnansweredRenewals) SetPaused(true);
  }

  void SendAnswers() {
    for (; !renewals_.empty() && renewals_.front().ttl && call_.writable(); renewals_.pop_front()) {
      Reply reply{.revision = renewals_.front().revision};
      wire::AppendNumber(reply.body, LeaseKeepAliveResponse::kIDFieldNumber,
                         renewals_.front().lease);
      wire::AppendNumber(reply.body, LeaseKeepAliveResponse::kTTLFieldNumber,
                         *renewals_.front().ttl);
      call_.Send(WithHeader(std::move(reply)));
      ++answered_;
    }
    if (renewals_.empty() && request_ended_ && !holds_requests())
      return call_.Finish(absl::OkStatus());
    if (renewals_.size() <= kMostUnansweredRenewals / 2) SetPaused(false);
  }

  std::deque<Renewal> renewals_;
  std::size_t answered_ = 0;
  bool request_ended_ = false;
};

class TimeToLiveHandler final : public SingleRequestHandler<LeaseTimeToLiveRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(LeaseTimeToLiveRequest request, std::string_view) override {
    Ask([id = request.id()](Coordinator& coordinator) { return coordinator.leases().Find(id); },
        [this, request](const std::optional<observe::LeaseKeeper::Standing>& standing) {
          etcdserverpb::LeaseTimeToLiveResponse response;
          response.set_id(request.id());
          response.set_ttl(standing ? standing->remaining_seconds : -1);
          if (standing) response.set_grantedttl(standing->ttl_seconds);
          if (!standing || !request.keys()) return AnswerNow(response);
          // There may be millions, so they are not copied on this thread.
          AnswerWithRead([response, &replica = context_.replica,
                          user = sender().user](store::Reader& reader) mutable -> Result<Reply> {
            WATCHKV_RETURN_IF_ERROR(reader.RequireDisk());
            const auto policy = replica.machine().auth().Share();
            const Rights rights = Rights::OfId(replica.machine(), *policy, user);
            for (std::string& key : replica.leases().KeysOf(response.id())) {
              // It may have joined the lease since the request was checked.
              if (!rights.Reads(key)) return rights.refusal();
              response.add_keys(std::move(key));
            }
            return Reply{response.SerializeAsString(), reader.window().current};
          });
        });
  }
};

class LeasesHandler final : public SingleRequestHandler<LeaseLeasesRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(LeaseLeasesRequest, std::string_view) override {
    Ask([](Coordinator& coordinator) { return coordinator.leases().List(); },
        [this](const std::vector<std::int64_t>& ids) {
          etcdserverpb::LeaseLeasesResponse response;
          for (const std::int64_t id : ids) response.add_leases()->set_id(id);
          AnswerNow(response);
        });
  }
};

template <typename Request>
bool WritesLeasedKeys(const Rights& rights, const Request& request) {
  return rights.WritesKeysOf(request.id());
}

bool ReadsAskedKeys(const Rights& rights, const LeaseTimeToLiveRequest& request) {
  return request.keys() ? rights.ReadsKeysOf(request.id()) : rights.signed_in();
}

bool ReadsAllLeasedKeys(const Rights& rights, const LeaseLeasesRequest&) {
  return rights.ReadsKeysOf(std::nullopt);
}

}  // namespace

std::vector<Method> LeaseMethods() {
  constexpr std::string_view kService = "etcdserverpb.Lease";
  return {Method::Of<GrantHandler, AnyUser>(kService, "LeaseGrant", {"/v3/lease/grant"}),
          Method::Of<RevokeHandler, WritesLeasedKeys>(kService, "LeaseRevoke",
                                                      {"/v3/lease/revoke", "/v3/kv/lease/revoke"}),
          Method::Of<KeepAliveHandler, WritesLeasedKeys>(
              kService, "LeaseKeepAlive", {"/v3/lease/keepalive"}, Venue::kLeaderRepeatable),
          Method::Of<TimeToLiveHandler, ReadsAskedKeys>(
              kService, "LeaseTimeToLive", {"/v3/lease/timetolive", "/v3/kv/lease/timetolive"},
              Venue::kLeaderRepeatable),
          Method::Of<LeasesHandler, ReadsAllLeasedKeys>(kService, "LeaseLeases",
                                                        {"/v3/lease/leases", "/v3/kv/lease/leases"},
                                                        Venue::kLeaderRepeatable)};
}

}  // namespace watchkv::api
