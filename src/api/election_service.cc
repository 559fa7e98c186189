// etcd's Election service.
#include <set>

#include "api/contender.h"
#include "api/methods.h"
#include "api/watch_sink.h"
#include "etcd/election.pb.h"

namespace watchkv::api {
namespace {

using state::Reply;
using store::Record;
using v3electionpb::LeaderRequest;
using v3electionpb::ProclaimRequest;
using v3electionpb::ResignRequest;

struct ByAge {
  bool operator()(const Record& a, const Record& b) const {
    return std::pair(a.fields().create_revision, a.key()) <
           std::pair(b.fields().create_revision, b.key());
  }
};

Reply LeaderReply(const Record& leader, store::Revision revision) {
  Reply reply{.revision = revision};
  store::AppendRecord(reply.body, v3electionpb::LeaderResponse::kKvFieldNumber, leader);
  return reply;
}

class CampaignHandler final : public Contender<v3electionpb::CampaignRequest> {
 public:
  using Contender::Contender;

 private:
  void OnRequest(v3electionpb::CampaignRequest request, std::string_view) override {
    Contend(request.name(), request.lease(), request.value());
  }

  std::string OnWon(const std::string& name, const store::Fields& own) override {
    v3electionpb::CampaignResponse response;
    v3electionpb::LeaderKey& leader = *response.mutable_leader();
    leader.set_name(name);
    leader.set_key(own.key.data(), own.key.size());
    leader.set_rev(own.create_revision);
    leader.set_lease(own.lease);
    return response.SerializeAsString();
  }
};

// Proclaim and Resign: a write that holds only while the leader's key is the one it was given.
template <typename Request>
class LeaderWriteHandler final : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 private:
  static constexpr bool kProclaims = std::is_same_v<Request, ProclaimRequest>;

  void OnRequest(Request request, std::string_view) override {
    if (!request.has_leader())
      return this->Fail(absl::UnknownError(R"("leader" field must be provided)"));
    const v3electionpb::LeaderKey& leader = request.leader();
    if (leader.key().empty()) return this->Fail(AsContenderError(Refuse(Refusal::kEmptyKey)));
    etcdserverpb::TxnRequest txn = IfCreatedAt(leader.key(), leader.rev());
    if constexpr (kProclaims) {
      AddPut(txn, leader.key(), request.value(), leader.lease());
    } else {
      txn.add_success()->mutable_request_delete_range()->set_key(leader.key());
    }
    this->Submit(internal::Command::kTxn, txn.SerializeAsString(), GrowthOf(txn),
                 [this](const Result<Reply>& reply) {
                   if (!reply.ok()) return this->Fail(AsContenderError(reply.status()));
                   if (kProclaims && !reply->succeeded) {
                     return this->Fail(absl::UnknownError("election: not leader"));
                   }
                   this->Answer(Reply{.revision = reply->revision});
                 });
  }
};

class LeaderHandler final : public SingleRequestHandler<LeaderRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(LeaderRequest request, std::string_view) override {
    AnswerWithRead([range = ContendersFor(request.name())](store::Reader& reader) -> Result<Reply> {
      Record leader;
      WATCHKV_RETURN_IF_ERROR(
          reader.Scan(range, {.at = reader.window().current}, [&](const Record& other) {
            if (!leader || ByAge()(other, leader)) leader = other;
            return true;
          }));
      if (!leader) return absl::UnknownError("election: no leader");
      return LeaderReply(leader, reader.window().current);
    });
  }
};

// Follows all the contenders, so that no leader and no value is skipped.
class ObserveHandler final : public SingleRequestHandler<LeaderRequest>, WatchSink {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  void OnWritable() override { stream_.Pump(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  void OnRequest(LeaderRequest request, std::string_view) override {
    auto watcher = std::make_unique<watch::Watcher>();
    watcher->selection.AddRange(ContendersFor(request.name()));
    watcher->snapshot = std::make_unique<watch::SnapshotPlace>();
    watcher->options.previous = true;
    stream_.Add(std::move(watcher));
  }

  void Report(store::Revision revision) {
    if (contenders_.empty() || contenders_.begin()->encoded() == reported_ || !StillAllowed())
      return;
    reported_ = contenders_.begin()->encoded();
    call_.Send(WithHeader(LeaderReply(*contenders_.begin(), revision)));
  }

  Owner owner() const override { return {Api::kLock, call_, sender().user}; }
  bool writable() const override { return call_.writable(); }

  void SendSnapshot(const watch::Watcher&, std::span<const Record> records) override {
    contenders_.insert(records.begin(), records.end());
  }

  void SendMark(const watch::Watcher& watcher, watch::Mark mark) override {
    if (mark == watch::Mark::kReset) contenders_.clear();
    if (mark == watch::Mark::kSynced) Report(watcher.next.revision - 1);
  }

  void SendChanges(const watch::Watcher&, std::span<const store::Change* const> changes,
                   bool) override {
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const store::Change& change = *changes[i];
      if (change.previous) contenders_.erase(change.previous);
      if (!change.deleted) contenders_.insert(change.record);
      if (i + 1 == changes.size() || changes[i + 1]->id.revision != change.id.revision) {
        Report(change.id.revision);
      }
    }
  }

  void SendFailure(const watch::Watcher&, const absl::Status& cause) override { Fail(cause); }

  std::set<Record, ByAge> contenders_;
  std::string reported_;
  watch::Stream stream_{context_.hub, *this, net::Clock::duration::zero()};
};

template <typename Request>
bool ActsAsLeader(const Rights& rights, const Request& request) {
  return rights.Reads(request.leader().key()) && rights.Writes(request.leader().key());
}

bool ReadsContenders(const Rights& rights, const LeaderRequest& request) {
  return rights.Reads(ContendersFor(request.name()));
}

}  // namespace

std::vector<Method> ElectionMethods() {
  constexpr std::string_view kService = "v3electionpb.Election";
  return {
      Method::Of<CampaignHandler, MayContend>(kService, "Campaign", {"/v3/election/campaign"}),
      Method::Of<LeaderWriteHandler<ProclaimRequest>, ActsAsLeader>(kService, "Proclaim",
                                                                    {"/v3/election/proclaim"}),
      Method::Of<LeaderHandler, ReadsContenders>(kService, "Leader", {"/v3/election/leader"}),
      Method::Of<ObserveHandler, ReadsContenders>(kService, "Observe", {"/v3/election/observe"}),
      Method::Of<LeaderWriteHandler<ResignRequest>, ActsAsLeader>(kService, "Resign",
                                                                  {"/v3/election/resign"})};
}

}  // namespace watchkv::api
