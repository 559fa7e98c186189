#include "api/errors.h"

#include <fmt/core.h>

#include "state/machine.h"

namespace watchkv::api {
namespace {

absl::Status TooMany(std::string_view what, std::size_t limit) {
  return absl::ResourceExhaustedError(
      fmt::format("watchkv: too many {}: the limit is {}", what, limit));
}

}  // namespace

absl::Status ForClient(const absl::Status& status) {
  const auto refusal = RefusalOf(status);
  if (!refusal) return status;
  switch (*refusal) {
    case Refusal::kCompacted:
      return absl::OutOfRangeError("etcdserver: mvcc: required revision has been compacted");
    case Refusal::kFutureRevision:
      return absl::OutOfRangeError("etcdserver: mvcc: required revision is a future revision");
    case Refusal::kKeyNotFound:
      return absl::InvalidArgumentError("etcdserver: key not found");
    case Refusal::kLeaseNotFound:
      return absl::NotFoundError("etcdserver: requested lease not found");
    case Refusal::kEmptyKey:
      return absl::InvalidArgumentError("etcdserver: key is not provided");
    case Refusal::kValueProvided:
      return absl::InvalidArgumentError("etcdserver: value is provided");
    case Refusal::kLeaseProvided:
      return absl::InvalidArgumentError("etcdserver: lease is provided");
    case Refusal::kInvalidSort:
      return absl::InvalidArgumentError("etcdserver: invalid sort option");
    case Refusal::kTooManyOperations:
      return absl::InvalidArgumentError("etcdserver: too many operations in txn request");
    case Refusal::kDuplicateKey:
      return absl::InvalidArgumentError("etcdserver: duplicate key given in txn request");
    case Refusal::kRequestTooLarge:
      return absl::InvalidArgumentError("etcdserver: request is too large");
    case Refusal::kTooManyRequests:
      return absl::ResourceExhaustedError("etcdserver: too many requests");
    case Refusal::kStopping:
      return absl::UnavailableError("etcdserver: server stopped");
    case Refusal::kStale:
      return absl::AbortedError(
          "watchkv: the hold is stale: its key has changed since, or it has been released");
    case Refusal::kNoSession:
      return absl::NotFoundError("watchkv: the sync session is over");
    case Refusal::kTooManySessions:
      return TooMany("sync watchers", state::Sessions::kMaxSessions);
    case Refusal::kChainTooLong:
      return absl::FailedPreconditionError(
          fmt::format("watchkv: sync watchers have answered each other's writes {} times over; is "
                      "there a loop?",
                      state::Machine::kMaxChain));
    case Refusal::kTooManyWaiters:
      return absl::ResourceExhaustedError(fmt::format(
          "watchkv: too many writes wait for sync watchers: the limit is {} writes or {} MiB",
          state::Waiters::kMaxWaiters, state::Waiters::kMaxBytes >> 20));
    case Refusal::kTooManyHolds:
      return TooMany("events that sync watchers have yet to acknowledge",
                     state::Sessions::kMaxHolds);
    case Refusal::kNoObserver:
      return absl::NotFoundError("watchkv: there is no observer by that name");
    case Refusal::kObserverExists:
      return absl::AlreadyExistsError("watchkv: there is an observer by that name already");
    case Refusal::kTooManyObservers:
      return TooMany("observers", state::Observers::kMaxObservers);
    case Refusal::kWouldWait:
      break;
  }
  return absl::InternalError("watchkv: a read gave up without being tried again");
}

}  // namespace watchkv::api
