#include "api/errors.h"

namespace watchkv::api {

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
    case Refusal::kWouldWait:
      break;
  }
  return absl::InternalError("watchkv: a read gave up without being tried again");
}

}  // namespace watchkv::api
