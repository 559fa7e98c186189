#include "admin/source.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/key_range.h"
#include "client/login.h"
#include "client/verdict.h"
#include "etcd/lease.pb.h"

namespace watchkv::admin {
namespace {

using etcdserverpb::RangeRequest;
using etcdserverpb::RangeResponse;

constexpr const char* kRange = "/etcdserverpb.KV/Range";
constexpr auto kRetryPause = std::chrono::milliseconds(200);
// One after the other, with no answer in between.
constexpr int kMostRefusedTokens = 5;

// etcd limits a page by keys, not bytes. So pages start small, and grow while their values are
// small, but never so far that large values after those make a huge reply.
constexpr std::int64_t kFirstPageKeys = 16;
constexpr std::int64_t kMostPageKeys = 256;
// A range with more keys than this is narrowed.
constexpr std::int64_t kMostCountedKeys = 4096;
constexpr std::int64_t kPageBytes = 8 << 20;

std::int64_t NextPageKeys(const RangeResponse& page) {
  const std::int64_t keys = page.kvs_size();
  const std::int64_t fitting = keys * kPageBytes / static_cast<std::int64_t>(page.ByteSizeLong());
  return std::clamp<std::int64_t>(std::min(fitting, 2 * keys), 1, kMostPageKeys);
}

std::string WireEndOf(const std::string& prefix) {
  const std::string end = KeyRange::Prefix(prefix).end;
  return end.empty() ? kZeroByte : end;
}

bool Says(const absl::Status& status, absl::string_view words) {
  return absl::StrContains(status.message(), words);
}

bool IsCompacted(const absl::Status& status) { return Says(status, "has been compacted"); }

// A server that stops may end its calls in any of these ways.
bool IsAway(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsDeadlineExceeded(status) || Says(status, "RST_STREAM") ||
         Says(status, "too many requests");
}

}  // namespace

absl::Status Source::Connect() {
  WATCHKV_ASSIGN_OR_RETURN(remote_, Remote::Connect(origin_));
  return absl::OkStatus();
}

absl::Status Source::Persist(absl::FunctionRef<absl::Status(Remote&)> attempt) {
  while (true) {
    absl::Status status = remote_ ? absl::OkStatus() : Connect();
    if (absl::IsUnauthenticated(status)) return status;
    if (status.ok()) status = attempt(*remote_);
    const std::string why(status.message());
    if (WantsLogin(status)) {
      if (origin_.login.user.empty()) return LoginNeeded();
      if (++refused_tokens_ > kMostRefusedTokens) return status;
      remote_ = nullptr;
      continue;
    }
    if (absl::EndsWith(why, "permission denied")) {
      return absl::PermissionDeniedError(
          "the source denies permission; migrate as a user who has the role root");
    }
    if (!IsAway(status)) return status;
    remote_ = nullptr;
    // A member with no leader still takes connections.
    std::ranges::rotate(origin_.urls, origin_.urls.begin() + 1);
    const auto now = std::chrono::steady_clock::now();
    if (!away_since_) {
      away_since_ = now;
      progress_.Note(fmt::format("lost the source ({}); trying again", why));
    }
    if (now - *away_since_ >= patience_) {
      return absl::UnavailableError("the source stayed away past --reconnect-timeout: " + why);
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

absl::Status Source::Heard(const etcdserverpb::ResponseHeader& header) {
  if (header.cluster_id() != cluster_id_.value_or(header.cluster_id())) {
    return absl::FailedPreconditionError("another cluster now answers at the source's address");
  }
  cluster_id_ = header.cluster_id();
  refused_tokens_ = 0;
  if (std::exchange(away_since_, std::nullopt)) progress_.Note("the source is back");
  return absl::OkStatus();
}

absl::Status Source::CompactedPast(std::int64_t revision) {
  return absl::OutOfRangeError(
      fmt::format("the source has compacted its history past revision {}, which the copy still "
                  "needs; have it keep more history, and migrate again",
                  revision));
}

Result<RangeResponse> Source::Probe(std::int64_t revision) {
  RangeRequest request;
  request.set_key(kZeroByte);
  request.set_count_only(true);
  request.set_revision(revision);
  return Ask<RangeResponse>(kRange, request);
}

Result<std::int64_t> Source::Revision() {
  WATCHKV_ASSIGN_OR_RETURN(const RangeResponse response, Probe(0));
  return response.header().revision();
}

Result<bool> Source::CanRead(std::int64_t revision) {
  absl::Status status = Probe(revision).status();
  if (!status.ok() && !IsCompacted(status)) return status;
  return status.ok();
}

// For each page etcd counts the rest of the range, so a crowded range is narrowed to a prefix of
// the last key, one byte longer each time, and widened again once that is read. Boundaries cannot
// come from large keys_only pages: etcd 3.5 loads their values too.
Result<std::int64_t> Source::Scan(std::int64_t revision, std::string_view step,
                                  absl::FunctionRef<absl::Status(const KeyValue&)> visit) {
  RangeRequest request;
  request.set_key(kZeroByte);
  request.set_revision(revision);
  request.set_limit(kFirstPageKeys);
  std::vector<std::string> ends{kZeroByte};
  for (std::int64_t visited = 0, total = 0;;) {
    request.set_range_end(ends.back());
    const Result<RangeResponse> page = Ask<RangeResponse>(kRange, request);
    // The values have turned larger than the last page's.
    if (absl::IsResourceExhausted(page.status()) && request.limit() > 1) {
      request.set_limit(1);
      continue;
    }
    if (!page.ok()) return IsCompacted(page.status()) ? CompactedPast(revision) : page.status();
    for (const KeyValue& record : page->kvs()) WATCHKV_RETURN_IF_ERROR(visit(record));
    if (visited == 0) total = page->count();
    visited += page->kvs_size();
    progress_.Show(step, Progress::Unit::kKeys, visited, total);
    if (page->more() && !page->kvs().empty()) {
      const std::string& last = page->kvs().rbegin()->key();
      request.set_key(KeyAfter(last));
      request.set_limit(NextPageKeys(*page));
      if (page->count() > kMostCountedKeys) ends.push_back(WireEndOf(last.substr(0, ends.size())));
    } else {
      if (ends.back() == kZeroByte) return visited;
      request.set_key(ends.back());
      ends.pop_back();
    }
  }
}

Result<std::vector<std::int64_t>> Source::LeaseIds() {
  WATCHKV_ASSIGN_OR_RETURN(const auto response, Ask<etcdserverpb::LeaseLeasesResponse>(
                                                    "/etcdserverpb.Lease/LeaseLeases",
                                                    etcdserverpb::LeaseLeasesRequest()));
  std::vector<std::int64_t> ids;
  for (const etcdserverpb::LeaseStatus& lease : response.leases()) ids.push_back(lease.id());
  return ids;
}

Result<std::vector<std::int64_t>> Source::LeaseTtls(std::span<const std::int64_t> ids) {
  std::vector<std::int64_t> ttls;
  WATCHKV_RETURN_IF_ERROR(Persist([&](Remote& remote) {
    std::vector<std::unique_ptr<Call>> calls;
    etcdserverpb::LeaseTimeToLiveRequest request;
    for (const std::int64_t id : ids.subspan(ttls.size())) {
      request.set_id(id);
      calls.push_back(remote.Ask("/etcdserverpb.Lease/LeaseTimeToLive", request));
    }
    for (const auto& call : calls) {
      etcdserverpb::LeaseTimeToLiveResponse response;
      WATCHKV_RETURN_IF_ERROR(Await(*call, response));
      ttls.push_back(response.grantedttl());
    }
    return absl::OkStatus();
  }));
  return ttls;
}

}  // namespace watchkv::admin
