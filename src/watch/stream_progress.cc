// How a stream tells its client how far it is, when there are no events to say so.
#include <limits>

#include "watch/stream.h"

namespace watchkv::watch {
namespace {

constexpr std::int64_t kLowestId = std::numeric_limits<std::int64_t>::min();

}  // namespace

void Stream::OnProgressInterval() {
  progress_timer_.Start(progress_interval_, [this] { OnProgressInterval(); });
  if (!marking_from_) marking_from_ = kLowestId;
  Pump();
}

void Stream::MarkAll() {
  if (!progress_timer_.running()) return;
  marking_from_ = kLowestId;
  marking_all_ = true;
  hub_.waiting_.insert(this);
}

void Stream::SendMarks() {
  if (!marking_from_) return;
  const ChangeId reached{hub_.revision() + 1};
  for (auto next = watchers_.lower_bound(*marking_from_); next != watchers_.end(); ++next) {
    marking_from_ = next->first;
    if (!CanSend()) return;
    Watcher& watcher = *next->second;
    const bool due = std::exchange(watcher.idle, true) || marking_all_;
    // A mark below a watcher's start would make its client resume too early.
    if (due && watcher.options.progress && watcher.standing == Standing::kLive &&
        watcher.next <= reached) {
      watcher.next = reached;
      sink_.SendMark(watcher, Mark::kProgress);
    }
  }
  marking_from_.reset();
  marking_all_ = false;
}

void Stream::RequestProgress() {
  progress_wanted_ = hub_.store_.window().current;
  Pump();
}

void Stream::AnswerProgressRequest() {
  if (!progress_wanted_ || !behind_.empty() || !CanSend()) return;
  const Revision revision = hub_.revision();
  while (!future_starts_.empty() && future_starts_.begin()->second <= revision) {
    future_starts_.erase(future_starts_.begin());
  }
  if (revision < *progress_wanted_ || !future_starts_.empty()) {
    hub_.waiting_.insert(this);
    return;
  }
  progress_wanted_.reset();
  sink_.SendStreamProgress(revision);
}

}  // namespace watchkv::watch
