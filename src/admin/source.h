#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "admin/remote.h"
#include "etcd/kv.pb.h"

namespace watchkv::admin {

// The etcd that a migration reads. Each read is tried again while the source is away.
class Source {
 public:
  using KeyValue = mvccpb::KeyValue;

  Source(Origin origin, std::chrono::milliseconds patience, Progress& progress)
      : origin_(std::move(origin)), patience_(patience), progress_(progress) {}

  // Does not wait for a source that is not there.
  absl::Status Connect();

  // Its newest revision, by a linearizable read.
  Result<std::int64_t> Revision();
  // False if it is compacted.
  Result<bool> CanRead(std::int64_t revision);

  // Visits every key as of `revision`, in order, showing it as `step`. Gives their number.
  Result<std::int64_t> Scan(std::int64_t revision, std::string_view step,
                            absl::FunctionRef<absl::Status(const KeyValue&)> visit);

  Result<std::vector<std::int64_t>> LeaseIds();
  // In seconds, as granted; zero for a lease that has ended. All are asked at once.
  Result<std::vector<std::int64_t>> LeaseTtls(std::span<const std::int64_t> ids);

  // One unary call, repeated as by Persist.
  template <typename Response>
  Result<Response> Ask(const char* method, const Message& request);

  // Repeats `attempt`, on a new connection, for as long as it fails for want of the source. An
  // attempt reports each answer to Heard.
  absl::Status Persist(absl::FunctionRef<absl::Status(Remote&)> attempt);
  // Fails if the answer is another cluster's.
  absl::Status Heard(const etcdserverpb::ResponseHeader& header);

  static absl::Status CompactedPast(std::int64_t revision);

 private:
  template <typename Response>
  absl::Status Await(Call& call, Response& response);
  Result<etcdserverpb::RangeResponse> Probe(std::int64_t revision);

  // The member to try next is first.
  Origin origin_;
  const std::chrono::milliseconds patience_;
  Progress& progress_;
  std::unique_ptr<Remote> remote_;
  std::optional<std::uint64_t> cluster_id_;
  int refused_tokens_ = 0;
  std::optional<std::chrono::steady_clock::time_point> away_since_;
};

template <typename Response>
absl::Status Source::Await(Call& call, Response& response) {
  WATCHKV_ASSIGN_OR_RETURN(const bool answered, call.Next(response));
  if (!answered) return absl::UnavailableError("the source gave no answer");
  // Cancelling instead would reset the stream, and servers hang up on a client that resets many.
  Response none;
  WATCHKV_RETURN_IF_ERROR(call.Next(none).status());
  return Heard(response.header());
}

template <typename Response>
Result<Response> Source::Ask(const char* method, const Message& request) {
  Response response;
  WATCHKV_RETURN_IF_ERROR(
      Persist([&](Remote& remote) { return Await(*remote.Ask(method, request), response); }));
  return response;
}

// As a key, the first of all; as a range's end, no end.
inline const std::string kZeroByte(1, '\0');

}  // namespace watchkv::admin
