// etcd's Maintenance service, apart from Snapshot.
#include <fmt/core.h>

#include "api/handler.h"
#include "api/methods.h"
#include "base/version.h"
#include "node/space_monitor.h"
#include "state/hash.h"

namespace watchkv::api {
namespace {

using etcdserverpb::AlarmRequest;
using etcdserverpb::AlarmResponse;
using internal::Command;
using state::Reply;

constexpr std::size_t kMostAlarms = 1024;

class AlarmHandler final : public SingleRequestHandler<AlarmRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshIfLed(); }

  void OnRequest(AlarmRequest request, std::string_view) override {
    if (!AlarmRequest::AlarmAction_IsValid(request.action()) ||
        !AlarmType_IsValid(request.alarm())) {
      return Fail(Invalid("unknown alarm or action"));
    }
    const std::vector<internal::Alarm> active = node::ActiveAlarms(context_.replica);
    const bool any = request.alarm() == etcdserverpb::NONE;
    if (request.action() == AlarmRequest::GET) {
      AlarmResponse response;
      for (const internal::Alarm& alarm : active) {
        if (any || alarm.member().alarm() == request.alarm())
          *response.add_alarms() = alarm.member();
      }
      return AnswerNow(response);
    }
    if (any) return AnswerNow(AlarmResponse());
    const bool raise = request.action() == AlarmRequest::ACTIVATE;
    if (raise && active.size() >= kMostAlarms) return Fail(Invalid("too many alarms are active"));
    internal::Alarm alarm;
    alarm.mutable_member()->set_memberid(request.memberid());
    alarm.mutable_member()->set_alarm(request.alarm());
    Submit(raise ? Command::kRaiseAlarm : Command::kClearAlarm, alarm.SerializeAsString(),
           Growth::kNone, [this, alarm, raise](const Result<Reply>& reply) {
             if (!reply.ok()) return Fail(reply.status());
             AlarmResponse response;
             if (raise || reply->succeeded) *response.add_alarms() = alarm.member();
             AnswerNow(response);
           });
  }
};

class StatusHandler final : public SingleRequestHandler<etcdserverpb::StatusRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(etcdserverpb::StatusRequest, std::string_view) override {
    AnswerNow(StatusOf(context_));
  }
};

class DefragmentHandler final : public SingleRequestHandler<etcdserverpb::DefragmentRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(etcdserverpb::DefragmentRequest, std::string_view) override {
    context_.store.compactor().Wake(FromAnyThread([this](const absl::Status& done) {
                                      done.ok() ? AnswerNow(etcdserverpb::DefragmentResponse())
                                                : Fail(done);
                                    }),
                                    store::Compactor::Reclaim::kAnyWaste);
  }
};

// For Hash too: its messages are HashKV's, without the fields about revisions.
template <typename Request>
class HashHandler final : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const Request&) const override { return this->FreshIfLed(); }

  static constexpr bool kByRevision = std::is_same_v<Request, etcdserverpb::HashKVRequest>;

  void OnRequest(Request request, std::string_view) override {
    store::Revision asked = 0;
    if constexpr (kByRevision) asked = request.revision();
    this->AnswerWithRead([asked](store::Reader& reader) -> Result<Reply> {
      WATCHKV_ASSIGN_OR_RETURN(const store::Revision last, reader.Resolve(asked));
      WATCHKV_ASSIGN_OR_RETURN(const std::uint32_t hash, state::HashHistory(reader, last));
      etcdserverpb::HashKVResponse response;
      response.set_hash(hash);
      if (kByRevision) {
        response.set_compact_revision(reader.window().compacted);
        response.set_hash_revision(last);
      }
      return Reply{response.SerializeAsString(), reader.window().current};
    });
  }
};

bool OnlyListsAlarms(const Rights& rights, const AlarmRequest& request) {
  return rights.signed_in() && request.action() == AlarmRequest::GET;
}

}  // namespace

etcdserverpb::StatusResponse StatusOf(const Context& context) {
  // Tools divide by the sizes, and an empty store does take a few pages.
  constexpr std::uint64_t kEmptyStoreBytes = 20 << 10;
  node::Replica& replica = context.replica;
  const node::Standing standing = context.node.standing();
  const store::Usage usage = context.store.usage();
  etcdserverpb::StatusResponse status;
  status.set_version(kEtcdVersion);
  status.set_storageversion(kEtcdVersion);
  status.set_watchkvversion(kRelease);
  status.set_dbsizeinuse(static_cast<std::int64_t>(kEmptyStoreBytes + usage.retained_bytes));
  status.set_dbsize(status.dbsizeinuse() + static_cast<std::int64_t>(usage.wasted_bytes));
  status.set_dbsizequota(static_cast<std::int64_t>(context.settings.quota_bytes));
  status.set_leader(standing.leader);
  status.set_islearner(standing.IsLearner(context.node.id()));
  status.set_raftterm(standing.term);
  status.set_raftappliedindex(replica.stats().applied_index);
  status.set_raftindex(std::max(replica.stats().commit_index.load(), status.raftappliedindex()));
  status.mutable_downgradeinfo();
  if (standing.leader == 0)
    status.add_errors(std::string(ForClient(Refuse(Refusal::kNoLeader)).message()));
  for (const internal::Alarm& alarm : node::ActiveAlarms(replica)) {
    status.add_errors(fmt::format("memberID:{} alarm:{} ", alarm.member().memberid(),
                                  AlarmType_Name(alarm.member().alarm())));
  }
  if (context.node.failed()) status.add_errors("watchkv: writes have stopped until a restart");
  return status;
}

std::vector<Method> MaintenanceMethods() {
  return {
      Method::Of<AlarmHandler, OnlyListsAlarms>(kMaintenanceService, "Alarm",
                                                {"/v3/maintenance/alarm"}),
      Method::Of<StatusHandler, AnyUser>(kMaintenanceService, "Status", {"/v3/maintenance/status"}),
      Method::Of<DefragmentHandler, RootOnly>(kMaintenanceService, "Defragment",
                                              {"/v3/maintenance/defragment"}),
      Method::Of<HashHandler<etcdserverpb::HashRequest>, RootOnly>(kMaintenanceService, "Hash",
                                                                   {"/v3/maintenance/hash"}),
      Method::Of<HashHandler<etcdserverpb::HashKVRequest>, RootOnly>(kMaintenanceService, "HashKV",
                                                                     {"/v3/maintenance/hashkv"})};
}

}  // namespace watchkv::api
