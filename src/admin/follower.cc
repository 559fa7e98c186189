#include "admin/follower.h"

#include <fmt/core.h>

namespace watchkv::admin {
namespace {

using etcdserverpb::WatchRequest;
using etcdserverpb::WatchResponse;

constexpr auto kTick = std::chrono::milliseconds(100);

}  // namespace

// A watch may start at the compaction revision, so that revision's deletions and previous values
// must be there. Hence the keys are copied just before it, if the source still can, and in any
// case the watch begins with it.
absl::Status Follower::Begin(store::Revision revision) {
  const bool empty = revision == 1;
  reached_ = empty ? revision : revision - 1;
  WATCHKV_ASSIGN_OR_RETURN(const bool readable, source_.CanRead(reached_));
  after_keys_ = {readable ? reached_ : revision, 0};
  const auto add = [this](const mvccpb::KeyValue& record) {
    // A scan cannot tell the order within a revision, so any distinct index will do.
    return copy_.Add(record, after_keys_.index++);
  };
  return source_.Scan(after_keys_.revision, "copying", add).status();
}

absl::Status Follower::FollowUntil(absl::FunctionRef<bool()> should_stop) {
  return Follow("following", should_stop);
}

absl::Status Follower::CatchUpTo(store::Revision revision) {
  if (revision < std::max(reached_, after_keys_.revision)) {
    return absl::FailedPreconditionError(
        fmt::format("the source has gone back to revision {}; migrate again", revision));
  }
  last_wanted_ = revision;
  return Follow("catching up", [&] { return reached_ >= revision; });
}

absl::Status Follower::Follow(std::string_view step, absl::FunctionRef<bool()> done) {
  if (done()) return absl::OkStatus();
  return source_.Persist([&](Remote& remote) { return Watch(remote, step, done); });
}

absl::Status Follower::Watch(Remote& remote, std::string_view step,
                             absl::FunctionRef<bool()> done) {
  WatchRequest request;
  etcdserverpb::WatchCreateRequest& create = *request.mutable_create_request();
  create.set_key(kZeroByte);
  create.set_range_end(kZeroByte);
  create.set_start_revision(reached_ + 1);
  // Otherwise a thousand revisions of any size may come as one message.
  create.set_fragment(true);
  WatchResponse response;
  const auto call = remote.Open("/etcdserverpb.Watch/Watch", request);
  request.mutable_progress_request();

  for (store::ChangeId next = after_keys_; !done();) {
    progress_.Show(step, Progress::Unit::kChanges, changes_, 0);
    WATCHKV_ASSIGN_OR_RETURN(const Call::Got got, call->Receive(response, kTick));
    if (got == Call::Got::kEnd) return absl::UnavailableError("the source ended the watch");
    if (got == Call::Got::kMessage) {
      WATCHKV_RETURN_IF_ERROR(Apply(response, next));
    } else if (reached_ < after_keys_.revision) {
      // Compaction may have left that revision no events. Every later one has some, so progress,
      // which older etcds overstate, is never needed again.
      call->Send(request);
    }
  }
  return absl::OkStatus();
}

absl::Status Follower::Apply(const WatchResponse& response, store::ChangeId& next) {
  if (response.compact_revision() != 0) return Source::CompactedPast(reached_ + 1);
  if (response.canceled()) {
    return absl::AbortedError("the source refused the watch: " + response.cancel_reason());
  }
  WATCHKV_RETURN_IF_ERROR(source_.Heard(response.header()));
  if (response.events().empty()) {
    if (!response.created()) reached_ = std::max(reached_, after_keys_.revision);
    return absl::OkStatus();
  }
  for (const mvccpb::Event& event : response.events()) {
    const store::Revision revision = event.kv().mod_revision();
    if (revision != next.revision) next = {revision, 0};
    const bool copied = revision == after_keys_.revision && event.type() == mvccpb::Event::PUT;
    if (copied || revision > last_wanted_.value_or(revision)) continue;
    WATCHKV_RETURN_IF_ERROR(copy_.Add(event.kv(), next.index++));
    ++changes_;
  }
  // A fragment may end within a revision. The next watch then writes its rows again.
  reached_ = std::max(reached_, next.revision - (response.fragment() ? 1 : 0));
  return absl::OkStatus();
}

}  // namespace watchkv::admin
