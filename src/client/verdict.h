// What a call's failure says about trying again. Servers tell some of it only by etcd's texts.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/match.h>

namespace watchkv::inline client {

// The call failed for want of an answer, rather than by the server's verdict on it.
inline bool IsInterruption(const absl::Status& status) {
  // grpc++ reports a reset stream as any of the last three.
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsInternal(status) || absl::IsUnknown(status);
}

// An interruption after which the request was not applied, and never will be.
inline bool IsNoLeader(const absl::Status& status) {
  return absl::IsUnavailable(status) && status.message() == "etcdserver: no leader";
}

// An interruption that is no fault of the member's.
inline bool IsLeaderChange(const absl::Status& status) {
  return absl::IsUnavailable(status) && status.message() == "etcdserver: leader changed";
}

// The refusal of a change of members that would put the quorum at risk, in an interruption's code.
inline bool IsUnhealthyCluster(const absl::Status& status) {
  return absl::IsUnavailable(status) && status.message() == "etcdserver: unhealthy cluster";
}

// The request was refused because it bore no token, or one that is no longer good.
inline bool WantsLogin(const absl::Status& status) {
  // etcd passes these on under other codes, and within a watch's reason for cancelling.
  const auto says = [&](const char* words) { return absl::EndsWith(status.message(), words); };
  return absl::IsUnauthenticated(status) || says("etcdserver: invalid auth token") ||
         says("user name is empty") || says("revision of auth store is old");
}

// Repeating the call cannot help until somebody changes the credentials or their rights.
inline bool IsDenial(const absl::Status& status) {
  return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status);
}

}  // namespace watchkv::inline client
