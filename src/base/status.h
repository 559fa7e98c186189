#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <optional>
#include <string>

namespace watchkv {

template <typename T>
using Result = absl::StatusOr<T>;

// The failures that code acts on, or that clients recognise by their text. The API room holds
// those texts; any other error carries its own message.
enum class Refusal : char {
  kCompacted,
  kFutureRevision,
  kKeyNotFound,
  kLeaseNotFound,
  kLeaseExists,
  kLeaseTooLong,
  kNoSpace,
  kCorrupt,
  kEmptyKey,
  kValueProvided,
  kLeaseProvided,
  kInvalidSort,
  kTooManyOperations,
  kDuplicateKey,
  kRequestTooLarge,
  kReadReplyTooLarge,
  kWriteReplyTooLarge,
  kTooManyRequests,
  kStopping,
  // What the request was based on has changed, or has been used.
  kStale,
  kNoSession,
  kTooManySessions,
  kChainTooLong,
  kTooManyWaiters,
  kTooManyHolds,
  kNoObserver,
  kObserverExists,
  kTooManyObservers,
  kNoUserGiven,
  kInvalidToken,
  kPermissionDenied,
  kAuthFailed,
  kAuthNotEnabled,
  kInvalidAuthChange,
  kNoRootUser,
  kNoRootRole,
  kUserExists,
  kUserNotFound,
  kRoleExists,
  kRoleNotFound,
  kRoleNotGranted,
  kPermissionNotGranted,
  kTooManyAccounts,
  // Nothing was done, and nothing will be.
  kNoLeader,
  kNotLeader,
  // For these two, a write may or may not take effect.
  kLeaderChanged,
  kTimedOut,
  kNoMember,
  kPeerUrlsTaken,
  kTooManyMembers,
  kNotLearner,
  kLearnerBehind,
  kQuorumAtRisk,
  kLastVoter,
  kBadTransferee,
  // A read that was told not to wait would have had to. Never reaches a client.
  kWouldWait,
};

// A request that makes no sense, in words for the user.
absl::Status Invalid(const std::string& why);

absl::Status Refuse(Refusal refusal);
std::optional<Refusal> RefusalOf(const absl::Status& status);

}  // namespace watchkv

#define WATCHKV_RETURN_IF_ERROR(expression)                                 \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define WATCHKV_JOIN_NOW(a, b) a##b
#define WATCHKV_JOIN(a, b) WATCHKV_JOIN_NOW(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WATCHKV_ASSIGN_OR_RETURN(target, expression)                                          \
  auto WATCHKV_JOIN(result_, __LINE__) = (expression);                                        \
  if (!WATCHKV_JOIN(result_, __LINE__).ok()) return WATCHKV_JOIN(result_, __LINE__).status(); \
  target = *std::move(WATCHKV_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
