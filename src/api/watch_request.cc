#include "api/watch_request.h"

#include "api/validation.h"
#include "state/selectors.h"

namespace watchkv::api {
namespace {

using store::ChangeId;
using v1::WatchRequest;

constexpr Setting kProgressInterval{"the progress interval in ms", 5'000, 10, UINT32_MAX};
constexpr Setting kInterval{"the interval in ms", 100, 1, 3'600'000};
constexpr Setting kAckTimeout{"the acknowledgement timeout in ms", 2'000, 100, 60'000};

absl::Status ValidateCombination(const WatchRequest& request) {
  if (!WatchRequest::Mode_IsValid(request.mode())) return Invalid("unknown mode");
  if (!WatchRequest::Filter_IsValid(request.filter())) return Invalid("unknown filter");
  if (request.start_revision() < 0) return Invalid("the start revision is negative");
  if (request.snapshot() && request.start_revision() != 0) {
    return Invalid("a snapshot is of the newest revision, so it takes no start revision");
  }
  if (request.mode() != WatchRequest::LATEST &&
      (request.interval_ms() != 0 || request.resume().batch_first() != 0)) {
    return Invalid("an interval, or a cursor within a batch, is only for the latest mode");
  }
  if (request.mode() != WatchRequest::SYNC) {
    if (request.ack_timeout_ms() == 0 && request.replaces_session() == 0) return absl::OkStatus();
    return Invalid("an acknowledgement timeout, or a session, is only for the sync mode");
  }
  const bool goes_on = request.replaces_session() != 0 && !request.resume().in_snapshot();
  if (request.start_revision() == 0 && (!request.has_resume() || goes_on)) return absl::OkStatus();
  return Invalid(
      "a sync watch starts now, so it takes no start revision, and a cursor only with its session "
      "and past its snapshot");
}

absl::Status ValidateCursor(const v1::Cursor& cursor, std::uint64_t store_id,
                            store::Revision current) {
  if (cursor.store_id() != store_id) {
    return absl::FailedPreconditionError(
        "watchkv: the cursor is from a different store; this one was wiped or is another server's");
  }
  const bool within_batch = cursor.batch_first() > 0 && cursor.batch_first() <= cursor.revision() &&
                            cursor.revision() <= cursor.batch_last();
  if (cursor.revision() < 0 || (cursor.batch_first() != 0 && !within_batch)) {
    return Invalid("the cursor is not one that a response carried");
  }
  if (ChangeId{cursor.revision(), cursor.index()} > ChangeId{current + 1} ||
      cursor.batch_last() > current) {
    return absl::FailedPreconditionError(
        "watchkv: the cursor is ahead of the store, which must have been set back");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Normalize(WatchRequest& request) {
  WATCHKV_RETURN_IF_ERROR(ValidateCombination(request));
  WATCHKV_ASSIGN_OR_RETURN(const auto progress,
                           kProgressInterval.Resolve(request.progress_interval_ms()));
  WATCHKV_ASSIGN_OR_RETURN(const auto interval, kInterval.Resolve(request.interval_ms()));
  WATCHKV_ASSIGN_OR_RETURN(const auto timeout, kAckTimeout.Resolve(request.ack_timeout_ms()));
  request.set_progress_interval_ms(progress);
  request.set_interval_ms(interval);
  request.set_ack_timeout_ms(timeout);
  return absl::OkStatus();
}

Result<std::unique_ptr<watch::Watcher>> MakeWatcher(const WatchRequest& request, Context& context) {
  auto watcher = std::make_unique<watch::Watcher>();
  WATCHKV_ASSIGN_OR_RETURN(watcher->selection, state::MakeSelection(request.selectors()));
  watcher->options = {.filter = state::FilterOf(request),
                      .previous = request.prev_kv(),
                      .keys_only = request.keys_only(),
                      .expiries = true,
                      .split_revisions = true,
                      .progress = true};

  const store::Revision current = context.store.window().current;
  const v1::Cursor& cursor = request.resume();
  const ChangeId start{request.start_revision()};
  if (request.has_resume()) {
    WATCHKV_RETURN_IF_ERROR(ValidateCursor(cursor, context.store_id(), current));
    watcher->next = std::max(start, {cursor.revision(), cursor.index()});
  } else {
    watcher->next = start.revision != 0 ? start : ChangeId{current + 1};
  }
  if (request.has_resume() ? cursor.in_snapshot() : request.snapshot()) {
    watcher->snapshot = std::make_unique<watch::SnapshotPlace>();
  }
  if (request.mode() == WatchRequest::LATEST) {
    watcher->latest = std::make_unique<watch::Coalescing>(
        context.loop, std::chrono::milliseconds(request.interval_ms()));
    if (!watcher->snapshot && cursor.batch_first() != 0 && start.revision <= cursor.batch_last()) {
      watcher->latest->batch = {cursor.batch_first(), cursor.batch_last()};
      watcher->latest->mark_owed = true;
    }
  }
  return watcher;
}

}  // namespace watchkv::api
