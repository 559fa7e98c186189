#include "bench/workers.h"

#include <deque>

#include "bench/kv_loads.h"
#include "watchkv/v1/observers.pb.h"

namespace watchkv::bench {
namespace {

using v1::CompleteResponse;

constexpr const char* kName = "bench";
constexpr std::string_view kCompleteMethod = "/watchkv.v1.Observers/Complete";

void CheckOutcomes(const CompleteResponse& reply, std::size_t count,
                   CompleteResponse::Outcome expected) {
  if (std::cmp_not_equal(reply.results_size(), count)) {
    Fail("{} completions got {} results", count, reply.results_size());
  }
  for (const CompleteResponse::Result& result : reply.results()) {
    if (result.outcome() == expected) continue;
    Fail("a completion was {} in place of {}: {}", CompleteResponse::Outcome_Name(result.outcome()),
         CompleteResponse::Outcome_Name(expected), result.error());
  }
}

}  // namespace

// A stream of claims, and the calls that complete them.
class Workers::Worker : public Call, public Load {
 public:
  explicit Worker(Workers& owner)
      : Call("/watchkv.v1.Observers/Work", kStream),
        Load(owner.trial_, kCompleteMethod,
             {.in_flight = owner.calls_ == kBatched ? 1 : kClaimsEach, .connections = 1}),
        owner_(owner),
        connection_(trial_.loop, trial_.server.address()) {
    v1::WorkRequest request;
    request.set_name(kName);
    request.set_batch(kClaimsEach);
    request.set_claim_timeout_ms(600'000);
    Send(request);
    connection_.Start(*this);
  }

  void StartCompletions() {
    while (idle_claims_ > 0 && owner_.to_start_ > 0) {
      --idle_claims_;
      --owner_.to_start_;
      if (++unsent_ == 1 || owner_.calls_ == kSingle) Allow(1);
    }
  }

  void CheckRepeatIsStale() {
    trial_.Invoke(kCompleteMethod, request_, reply_);
    CheckOutcomes(reply_, request_.completions_size(), CompleteResponse::STALE);
  }

 private:
  struct Job {
    std::uint32_t key = 0;
    v1::Claim claim;
    Write write;
  };

  void OnReply(std::string_view reply) override {
    Parse(reply, pushed_);
    for (v1::WorkResponse::Work& work : *pushed_.mutable_work()) {
      const mvccpb::KeyValue& kv = work.kv();
      const std::uint32_t key = trial_.dataset.Identify(kv.key(), kv.value()).key;
      if (key >= owner_.unclaimed_.size() || !owner_.unclaimed_[key] || work.deleted()) {
        Fail("a worker was given {}, which is clean, deleted or claimed already", kv.key());
      }
      CheckNewest(trial_, key, kv);
      owner_.unclaimed_[key] = false;
      ++owner_.claims_;
      ++idle_claims_;
      waiting_.push_back({.key = key, .claim = std::move(*work.mutable_claim())});
    }
    StartCompletions();
  }

  const Message& MakeRequest(std::size_t slot) override {
    const std::size_t count = owner_.calls_ == kBatched ? unsent_ : 1;
    unsent_ -= count;
    request_.clear_completions();
    while (running_[slot].size() < count) {
      Job& job = running_[slot].emplace_back(std::move(waiting_.front()));
      waiting_.pop_front();
      v1::Completion& completion = *request_.add_completions();
      completion.mutable_claim()->Swap(&job.claim);
      job.write = owner_.make_txn_(job.key, *completion.mutable_txn());
    }
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    std::vector<Job>& jobs = running_[slot];
    CheckOutcomes(reply_, jobs.size(), CompleteResponse::COMMITTED);
    for (int i = 0; i < reply_.results_size(); ++i) {
      CheckTxnPut(trial_, jobs[i].write, reply_.results(i).txn());
      owner_.committed_.push_back(jobs[i].key);
    }
    owner_.claims_ -= jobs.size();
    // Load has counted the call as one.
    trial_.meter.AddOperations(std::ssize(jobs) - 1);
    jobs.clear();
  }

  Workers& owner_;
  Connection connection_;
  std::deque<Job> waiting_;
  // `waiting_` has those that may go in the next free call, and then those that may not yet.
  std::size_t unsent_ = 0;
  std::size_t idle_claims_ = 0;
  std::vector<Job> running_[kClaimsEach];
  v1::WorkResponse pushed_;
  v1::CompleteRequest request_;
  CompleteResponse reply_;
};

Workers::Workers(Trial& trial, std::uint32_t keys, Calls calls, MakeTxn make_txn)
    : trial_(trial), calls_(calls), make_txn_(std::move(make_txn)), unclaimed_(keys, true) {
  v1::CreateObserverRequest request;
  request.set_name(kName);
  v1::Selector::Range& range = *request.add_selectors()->mutable_range();
  trial.dataset.MakeKey(0, *range.mutable_begin());
  trial.dataset.MakeKey(keys, *range.mutable_end());
  v1::CreateObserverResponse reply;
  trial.Invoke("/watchkv.v1.Observers/Create", request, reply);
  // Not a backfill, whose order would let the workers walk the index from end to end.
  Fill(trial);
  trial.Settle();
  while (workers_.size() < kCount) workers_.push_back(std::make_unique<Worker>(*this));
  AwaitClaims();
}

Workers::~Workers() = default;

void Workers::AwaitClaims() {
  trial_.loop.RunUntil([&] { return claims_ >= kCount * kClaimsEach; });
}

std::vector<std::uint32_t> Workers::Complete(std::size_t count) {
  for (const std::uint32_t key : std::exchange(committed_, {})) unclaimed_[key] = true;
  to_start_ = count;
  for (const auto& worker : workers_) worker->StartCompletions();
  trial_.loop.RunUntil([&] { return committed_.size() == count; });
  AwaitClaims();
  return committed_;
}

void Workers::Finish(std::size_t backlog) {
  for (const auto& worker : workers_) worker->CheckRepeatIsStale();
  v1::ListObserversResponse reply;
  trial_.Invoke("/watchkv.v1.Observers/List", v1::ListObserversRequest(), reply);
  if (reply.observers_size() != 1 || reply.observers(0).backlog() != backlog ||
      reply.observers(0).claimed() != kCount * kClaimsEach || reply.observers(0).failing() != 0) {
    Fail("expected a backlog of {} with {} claimed and none failing, but the server has {}",
         backlog, kCount * kClaimsEach, reply.ShortDebugString());
  }
}

}  // namespace watchkv::bench
