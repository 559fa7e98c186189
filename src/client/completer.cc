#include "client/completer.h"

#include <absl/strings/str_cat.h>

#include "client/wire.h"

namespace watchkv::inline client {
namespace {

using Result = v1::CompleteResponse::Result;

// The server's limit on a message.
constexpr size_t kMaxRequestBytes = 2 << 20;
// A completion's tag and length in it.
constexpr size_t kFramingBytes = 6;
constexpr size_t kLongestError = 1024;

// Never empty, which would mean success.
std::string ErrorText(const absl::Status& status) {
  const std::string text = EncodeText(std::string(status.message().substr(0, kLongestError)));
  return text.empty() ? absl::StatusCodeToString(status.code()) : text;
}

// Fills in all but the key. `outcome` is the callback's.
WorkerEvent ToEvent(Result& result, const Txn& txn, const absl::Status& outcome, bool repeated) {
  switch (result.outcome()) {
    case v1::CompleteResponse::COMMITTED:
      return {.type = WorkerEvent::Type::kCommitted,
              .txn = Decode(txn, *result.mutable_txn()).value_or(TxnResult{.succeeded = true})};
    case v1::CompleteResponse::STALE:
      if (!repeated) return {.type = WorkerEvent::Type::kStale};
      return {.type = WorkerEvent::Type::kUnknown,
              .status = absl::UnknownError("the change is handled, by this run or another")};
    case v1::CompleteResponse::CONFLICT:
      return {.type = WorkerEvent::Type::kConflict};
    default:
      return {.type = WorkerEvent::Type::kFailed,
              .status = outcome.ok() ? absl::FailedPreconditionError(result.error()) : outcome};
  }
}

}  // namespace

Completer::Completer(Connector& connector, std::chrono::milliseconds timeout,
                     const WorkerOptions& options, OnFailure on_failure)
    : connector_(connector),
      timeout_(timeout),
      options_(options),
      on_failure_(std::move(on_failure)) {}

void Completer::Add(v1::Claim claim, Txn txn, absl::Status outcome) {
  v1::Completion completion;
  *completion.mutable_claim() = std::move(claim);
  if (outcome.ok()) outcome = Encode(txn, *completion.mutable_txn());
  if (outcome.ok() && completion.ByteSizeLong() + kFramingBytes > kMaxRequestBytes) {
    outcome = absl::InvalidArgumentError("the transaction is too large");
  }
  if (!outcome.ok()) {
    txn = {};
    completion.clear_txn();
    completion.set_error(ErrorText(outcome));
  }
  const size_t bytes = completion.ByteSizeLong() + kFramingBytes;
  const std::lock_guard lock(mutex_);
  queue_.push_back({std::move(completion), std::move(txn), std::move(outcome), bytes});
  queued_bytes_ += bytes;
  ++unreported_;
  changed_.notify_all();
}

void Completer::WaitForRoom() {
  std::unique_lock lock(mutex_);
  changed_.wait(
      lock, [this] { return unreported_ < options_.batch && queued_bytes_ < kMaxRequestBytes; });
}

absl::Status Completer::Finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return unreported_ == 0; });
  return failure_;
}

void Completer::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    std::vector<Item> items;
    size_t bytes = 0;
    do {
      bytes += items.emplace_back(std::move(queue_.front())).bytes;
      queue_.pop_front();
    } while (!queue_.empty() && bytes + queue_.front().bytes <= kMaxRequestBytes);
    queued_bytes_ -= bytes;
    changed_.notify_all();

    lock.unlock();
    const absl::Status status = Send(items);
    if (!status.ok()) on_failure_(status);
    lock.lock();
    failure_.Update(status);
    unreported_ -= items.size();
    changed_.notify_all();
  }
}

absl::Status Completer::Send(std::vector<Item>& items) {
  v1::CompleteRequest request;
  for (Item& item : items) *request.add_completions() = std::move(item.completion);
  v1::CompleteResponse response;
  bool repeated = false;
  // Unlike other writes it is safe to repeat, since only one use of a generation commits.
  absl::Status status =
      connector_.Read(After(timeout_), [&](Connection& connection, Deadline deadline) {
        absl::Status sent = connection.Call(request, response, {deadline});
        repeated |= IsInterruption(sent) && !IsNoLeader(sent);
        return sent;
      });
  if (status.ok() && response.results_size() != request.completions_size()) {
    status = absl::InternalError("the server's answer does not fit");
  }
  // A denial keeps its code, which ends the worker.
  const auto failed =
      IsDenial(status) && !repeated ? WorkerEvent::Type::kFailed : WorkerEvent::Type::kUnknown;
  if (!status.ok() && !IsDenial(status)) {
    status = absl::UnknownError(absl::StrCat("a completion failed: ", status.message()));
  }

  for (int at = 0; at < request.completions_size(); ++at) {
    WorkerEvent event = status.ok() ? ToEvent(*response.mutable_results(at), items[at].txn,
                                              items[at].outcome, repeated)
                                    : WorkerEvent{.type = failed, .status = status};
    event.key = request.completions(at).claim().key();
    options_.on_event(event);
  }
  return status;
}

}  // namespace watchkv::inline client
