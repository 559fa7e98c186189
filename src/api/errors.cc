#include "api/errors.h"

#include <fmt/core.h>

#include "api/admission.h"
#include "replication/membership.h"
#include "state/machine.h"
#include "state/policy.h"

namespace watchkv::api {

absl::Status TooMany(std::string_view what, std::size_t limit) {
  return absl::ResourceExhaustedError(
      fmt::format("watchkv: too many {}: the limit is {}", what, limit));
}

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
    case Refusal::kLeaseExists:
      return absl::FailedPreconditionError("etcdserver: lease already exists");
    case Refusal::kLeaseTooLong:
      return absl::OutOfRangeError("etcdserver: too large lease TTL");
    case Refusal::kNoSpace:
      return absl::ResourceExhaustedError("etcdserver: mvcc: database space exceeded");
    case Refusal::kCorrupt:
      return absl::DataLossError("etcdserver: corrupt cluster");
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
    case Refusal::kReadReplyTooLarge:
      return absl::ResourceExhaustedError(
          "watchkv: the reply would exceed gRPC's 2 GiB; ask for less, in pages or with "
          "RangeStream");
    case Refusal::kWriteReplyTooLarge:
      return absl::ResourceExhaustedError(
          fmt::format("watchkv: nothing was written, since the reply would exceed {} MiB; leave "
                      "out prev_kv, or read apart",
                      WriteReplyLimit() >> 20));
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
      return absl::ResourceExhaustedError(
          fmt::format("watchkv: too many writes wait for sync watchers: the limit is {} writes, {} "
                      "MiB or {} ranges",
                      state::Waiters::kMaxWaiters, state::Waiters::kMaxBytes >> 20,
                      state::Waiters::kMaxRanges));
    case Refusal::kTooManyHolds:
      return TooMany("events that sync watchers have yet to acknowledge",
                     state::Sessions::kMaxHolds);
    case Refusal::kNoObserver:
      return absl::NotFoundError("watchkv: there is no observer by that name");
    case Refusal::kObserverExists:
      return absl::AlreadyExistsError("watchkv: there is an observer by that name already");
    case Refusal::kTooManyObservers:
      return TooMany("observers", state::Observers::kMaxObservers);
    case Refusal::kNoUserGiven:
      return absl::InvalidArgumentError("etcdserver: user name is empty");
    case Refusal::kInvalidToken:
      return absl::UnauthenticatedError("etcdserver: invalid auth token");
    case Refusal::kPermissionDenied:
      return absl::PermissionDeniedError("etcdserver: permission denied");
    case Refusal::kAuthFailed:
      return absl::InvalidArgumentError(
          "etcdserver: authentication failed, invalid user ID or password");
    case Refusal::kAuthNotEnabled:
      return absl::FailedPreconditionError("etcdserver: authentication is not enabled");
    case Refusal::kInvalidAuthChange:
      return absl::InvalidArgumentError("etcdserver: invalid auth management");
    case Refusal::kNoRootUser:
      return absl::FailedPreconditionError("etcdserver: root user does not exist");
    case Refusal::kNoRootRole:
      return absl::FailedPreconditionError("etcdserver: root user does not have root role");
    case Refusal::kUserExists:
      return absl::FailedPreconditionError("etcdserver: user name already exists");
    case Refusal::kUserNotFound:
      return absl::FailedPreconditionError("etcdserver: user name not found");
    case Refusal::kRoleExists:
      return absl::FailedPreconditionError("etcdserver: role name already exists");
    case Refusal::kRoleNotFound:
      return absl::FailedPreconditionError("etcdserver: role name not found");
    case Refusal::kRoleNotGranted:
      return absl::FailedPreconditionError("etcdserver: role is not granted to the user");
    case Refusal::kPermissionNotGranted:
      return absl::FailedPreconditionError("etcdserver: permission is not granted to the role");
    case Refusal::kTooManyAccounts:
      return TooMany("users, roles, or permissions of one role", state::kMaxAccounts);
    case Refusal::kNoLeader:
      return absl::UnavailableError("etcdserver: no leader");
    case Refusal::kNotLeader:
      return absl::FailedPreconditionError("etcdserver: not leader");
    case Refusal::kLeaderChanged:
      return absl::UnavailableError("etcdserver: leader changed");
    case Refusal::kTimedOut:
      return absl::UnavailableError("etcdserver: request timed out");
    case Refusal::kNoMember:
      return absl::NotFoundError("etcdserver: member not found");
    case Refusal::kPeerUrlsTaken:
      return absl::FailedPreconditionError("etcdserver: Peer URLs already exists");
    case Refusal::kTooManyMembers:
      return TooMany("members", replication::kMaxMembers);
    case Refusal::kNotLearner:
      return absl::FailedPreconditionError("etcdserver: can only promote a learner member");
    case Refusal::kLearnerBehind:
      return absl::FailedPreconditionError(
          "etcdserver: can only promote a learner member which is in sync with leader");
    case Refusal::kQuorumAtRisk:
      return absl::UnavailableError("etcdserver: unhealthy cluster");
    case Refusal::kLastVoter:
      return absl::FailedPreconditionError(
          "etcdserver: re-configuration failed due to not enough started members");
    case Refusal::kBadTransferee:
      return absl::FailedPreconditionError("etcdserver: bad leader transferee");
    case Refusal::kWouldWait:
      break;
  }
  return absl::InternalError("watchkv: a read gave up without being tried again");
}

}  // namespace watchkv::api
