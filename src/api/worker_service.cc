// What a durable observer's workers call.
#include <deque>

#include "api/handler.h"
#include "api/methods.h"
#include "api/validation.h"
#include "base/random_id.h"

namespace watchkv::api {
namespace {

using observe::Assignment;
using observe::Coordinator;
using state::Reply;
using v1::CompleteResponse;

constexpr std::uint32_t kLargestBatch = 4'096;
constexpr Setting kBatch{"the batch", 16, 1, kLargestBatch};
constexpr Setting kClaimTimeout{"the claim timeout in ms", 30'000, 100, UINT32_MAX};
constexpr std::size_t kWorkMessageBytes = 512 << 10;
constexpr std::size_t kLongestError = 1'024;

// An encoded WorkResponse, and how many assignments it took.
using WorkMessage = std::pair<std::string, std::size_t>;

// The values are read only now, so that they are as fresh as can be.
Result<WorkMessage> ReadWork(store::Reader& reader, const std::deque<Assignment>& assignments) {
  using Work = v1::WorkResponse::Work;
  WorkMessage message;
  const std::string hold = state::HoldToken::ForWorker(assignments.front().observer).ToString();
  v1::Claim claim;
  claim.set_revision(reader.window().current);
  for (const Assignment& assignment : assignments) {
    if (message.first.size() >= kWorkMessageBytes) break;
    claim.set_observer_id(assignment.observer);
    claim.set_key(assignment.key);
    claim.set_generation(assignment.dirtiness.generation);
    claim.set_serial(assignment.serial);
    WATCHKV_ASSIGN_OR_RETURN(store::Record record, reader.Get(claim.key(), claim.revision()));
    const bool deleted = !record;
    if (deleted) {
      // Compaction may have removed the deletion by now.
      record =
          store::Record({.key = assignment.key,
                         .mod_revision = std::max(reader.LastChange(claim.key(), claim.revision()),
                                                  assignment.dirtiness.revision)});
    }
    std::string work;
    store::AppendRecord(work, Work::kKvFieldNumber, record);
    wire::AppendNumber(work, Work::kDeletedFieldNumber, deleted);
    wire::AppendBytes(work, Work::kHoldFieldNumber, hold);
    wire::AppendBytes(work, Work::kClaimFieldNumber, claim.SerializeAsString());
    wire::AppendBytes(message.first, v1::WorkResponse::kWorkFieldNumber, work);
    ++message.second;
  }
  return message;
}

class WorkHandler final : public SingleRequestHandler<v1::WorkRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  ~WorkHandler() override {
    Coordinate([name = name_, id = id_](Coordinator& coordinator) { coordinator.Leave(name, id); });
  }

  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

  void OnWritable() override {
    if (reading_ || !call_.writable()) return;
    if (unsent_->empty()) unsent_->swap(arrived_);
    if (unsent_->empty()) return;
    reading_ = true;
    Read([unsent = unsent_](store::Reader& reader) { return ReadWork(reader, *unsent); },
         [this](Result<WorkMessage> message) {
           if (!message.ok()) return Fail(message.status());
           call_.Send(std::move(message->first));
           unsent_->erase(unsent_->begin(),
                          unsent_->begin() + static_cast<std::ptrdiff_t>(message->second));
           reading_ = false;
           OnWritable();
         });
  }

 private:
  void OnRequest(v1::WorkRequest request, std::string_view) override {
    const auto batch = kBatch.Resolve(request.batch());
    if (!batch.ok()) return Fail(batch.status());
    const auto timeout = kClaimTimeout.Resolve(request.claim_timeout_ms());
    if (!timeout.ok()) return Fail(timeout.status());
    name_ = request.name();
    observe::WorkerLink link{
        .id = id_,
        .batch = *batch,
        .claim_timeout = std::chrono::milliseconds(*timeout),
        .assign = FromAnyThread([this](std::vector<Assignment> more) { Take(std::move(more)); }),
        .dismiss = FromAnyThread([this](const absl::Status& why) { Fail(why); })};
    Coordinate([name = name_, link = std::move(link)](Coordinator& coordinator) mutable {
      coordinator.Join(name, std::move(link));
    });
  }

  void Take(std::vector<Assignment> assignments) {
    if (assignments.empty()) return call_.Send({});
    // The name may have passed to another observer since the request was checked.
    const Rights rights = gate().Recall(call_);
    for (const Assignment& assignment : assignments) {
      if (!rights.Reads(assignment.key)) return Fail(rights.refusal());
    }
    std::ranges::move(assignments, std::back_inserter(arrived_));
    OnWritable();
  }

  const std::uint64_t id_ = RandomId();
  std::string name_;
  // A read on another thread may be looking at these, so new ones wait in `arrived_`.
  std::shared_ptr<std::deque<Assignment>> unsent_ = std::make_shared<std::deque<Assignment>>();
  std::deque<Assignment> arrived_;
  bool reading_ = false;
};

class CompleteHandler final : public SingleRequestHandler<v1::CompleteRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshnessOfWrite(); }

  void OnRequest(v1::CompleteRequest request, std::string_view) override {
    if (request.completions_size() > static_cast<int>(kLargestBatch)) {
      return Fail(
          Invalid("a request takes at most " + std::to_string(kLargestBatch) + " completions"));
    }
    results_.resize(request.completions_size());
    open_ = results_.size() + 1;
    for (int i = 0; i < request.completions_size(); ++i) Start(i, *request.mutable_completions(i));
    Coordinate([request = std::move(request)](Coordinator& coordinator) mutable {
      coordinator.BeginCommit(std::move(request));
    });
    CountOne();
  }

  void Start(std::size_t at, v1::Completion& completion) {
    // The queue must hear of a claim that came to nothing, even if this call has been given up.
    auto retry = [&coordinator = context_.coordinator, claim = completion.claim()](
                     const Result<Reply>& reply, bool /*given_up*/) mutable {
      if (reply.ok() && reply->succeeded) return;
      coordinator.Post([claim = std::move(claim), error = TextOf(reply.status())](
                           Coordinator& there) { there.Retry(claim, error); });
    };
    completion.mutable_txn()->clear_failure();
    const absl::Status valid = completion.error().empty()
                                   ? Validate(completion.txn(), kAnyOperations)
                                   : absl::UnknownError(completion.error());
    if (!valid.ok()) {
      retry(valid, /*given_up=*/false);
      return Record(at, valid);
    }
    SubmitAndSettle(internal::Command::kComplete, completion.SerializeAsString(),
                    GrowthOf(completion.txn()), std::move(retry),
                    [this, at](Result<Reply> reply) { Record(at, std::move(reply)); });
  }

  // Cut between characters, since it goes out in a string field.
  static std::string TextOf(const absl::Status& status) {
    std::string text(ForClient(status).message());
    std::size_t size = std::min(text.size(), kLongestError);
    while (size < text.size() && (text[size] & 0xc0) == 0x80) --size;
    text.resize(size);
    return text;
  }

  void Record(std::size_t at, Result<Reply> reply) {
    using Item = CompleteResponse::Result;
    // Whether this one was written is unknown, which no outcome can say. Nor can "no leader" be
    // said of the whole call: the other completions may have got through.
    if (RefusalOf(reply.status()) == Refusal::kNoLeader) return Fail(Refuse(Refusal::kTimedOut));
    if (absl::IsUnavailable(ForClient(reply.status()))) return Fail(reply.status());
    std::string& result = results_[at];
    if (reply.ok() && reply->succeeded) {
      wire::AppendBytes(result, Item::kTxnFieldNumber, WithHeader(*std::move(reply)));
    } else if (reply.ok()) {
      wire::AppendNumber(result, Item::kOutcomeFieldNumber, CompleteResponse::CONFLICT);
    } else if (RefusalOf(reply.status()) == Refusal::kStale) {
      wire::AppendNumber(result, Item::kOutcomeFieldNumber, CompleteResponse::STALE);
    } else {
      wire::AppendNumber(result, Item::kOutcomeFieldNumber, CompleteResponse::FAILED);
      wire::AppendBytes(result, Item::kErrorFieldNumber, TextOf(reply.status()));
    }
    CountOne();
  }

  void CountOne() {
    if (--open_ > 0) return;
    std::string response;
    for (const std::string& result : results_) {
      wire::AppendBytes(response, CompleteResponse::kResultsFieldNumber, result);
    }
    Answer(std::move(response));
  }

  // Encoded.
  std::vector<std::string> results_;
  std::size_t open_ = 0;
};

// Each transaction is checked when it is applied, and fails on its own.
bool UsesTheClaims(const Rights& rights, const v1::CompleteRequest& request) {
  return rights.signed_in() && std::ranges::all_of(request.completions(), [&](const auto& each) {
           return rights.UsesObserver(each.claim().observer_id());
         });
}

}  // namespace

std::vector<Method> WorkerMethods() {
  return {Method::Of<WorkHandler, UsesTheObserver>(kObserverService, "Work",
                                                   {"/watchkv/v1/observers/work"}, Venue::kLeader),
          Method::Of<CompleteHandler, UsesTheClaims>(
              kObserverService, "Complete", {"/watchkv/v1/observers/complete"}, Venue::kLeader)};
}

}  // namespace watchkv::api
