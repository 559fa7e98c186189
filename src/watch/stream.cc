// A stream's watchers, and the delivery of their changes. Progress is in stream_progress.cc.
#include "watch/stream.h"

#include <algorithm>

namespace watchkv::watch {
namespace {

// After looking at this many changes, a stream lets the rest of its loop run.
constexpr std::size_t kWorkPerPump = 32 << 10;

}  // namespace

Stream::Stream(Hub& hub, Sink& sink, net::Clock::duration progress_interval)
    : hub_(hub),
      sink_(sink),
      next_pump_(hub.loop_),
      progress_interval_(progress_interval),
      progress_timer_(hub.loop_) {
  hub_.streams_.insert(this);
}

Stream::~Stream() {
  while (!watchers_.empty()) Remove(*watchers_.rbegin()->second);
  hub_.streams_.erase(this);
  hub_.waiting_.erase(this);
}

void Stream::Add(std::unique_ptr<Watcher> added) {
  Watcher& watcher = *added;
  watcher.stream = this;
  bool owed = watcher.snapshot != nullptr;
  if (!owed) {
    const store::Reader reader = hub_.store_.Read(store::Patience::kImmediate);
    const Revision first = watcher.next.revision;
    if (first < reader.window().compacted) {
      return sink_.SendFailure(watcher, Refuse(Refusal::kCompacted));
    }
    if (first > reader.window().current + 1) future_starts_[watcher.id] = first;
    // When many clients reconnect at once, most have missed nothing, and the index knows it.
    const auto changed = [&](const match::Clause& clause) {
      return reader.ChangedSince(clause.range, first);
    };
    owed = first <= hub_.revision() && std::ranges::any_of(watcher.selection.clauses(), changed);
    sink_.SendMark(watcher, Mark::kSynced);
  }
  watchers_.emplace(watcher.id, std::move(added));
  if (watcher.options.progress && !progress_timer_.running()) {
    progress_timer_.Start(progress_interval_, [this] { OnProgressInterval(); });
  }
  if (!owed) return GoLive(watcher);
  Enqueue(watcher);
  Pump();
}

bool Stream::Cancel(std::int64_t id) {
  const auto found = watchers_.find(id);
  if (found == watchers_.end()) return false;
  Remove(*found->second);
  return true;
}

void Stream::Remove(Watcher& watcher) {
  if (watcher.live) {
    hub_.matcher_.Remove(watcher);
  } else {
    if (behind_.front() == &watcher) {
      if (pending_read_) std::exchange(pending_read_, nullptr)->stream = nullptr;
      mid_revision_ = false;
    }
    behind_.erase(watcher.place_in_queue);
  }
  const std::int64_t id = watcher.id;
  future_starts_.erase(id);
  watchers_.erase(id);
}

void Stream::GoLive(Watcher& watcher) {
  watcher.live = true;
  hub_.matcher_.Add(watcher);
}

void Stream::Enqueue(Watcher& watcher) {
  watcher.live = false;
  watcher.place_in_queue = behind_.insert(behind_.end(), &watcher);
}

void Stream::DeliverLive(Watcher& watcher, std::span<const Change* const> changes) {
  if (!CanSend()) return FallBehind(watcher, changes.front()->id);
  watcher.next = {hub_.revision() + 1};
  watcher.idle = false;
  sink_.SendChanges(watcher, changes, /*more=*/false);
}

void Stream::FallBehind(Watcher& watcher, ChangeId next) {
  hub_.matcher_.Remove(watcher);
  watcher.next = next;
  Enqueue(watcher);
  hub_.waiting_.insert(this);
}

void Stream::FallBehindAll() {
  for (const auto& [id, watcher] : watchers_) {
    if (watcher->live) FallBehind(*watcher, std::max(watcher->next, {hub_.revision() + 1}));
  }
}

void Stream::Pump() {
  // The sink may add a watcher from within OnReady.
  if (std::exchange(pumping_, true)) return;
  for (std::size_t work = 0; sink_.writable();) {
    if (CanSend()) sink_.OnReady();
    SendMarks();
    if (behind_.empty() || pending_read_ || !sink_.writable()) break;
    if (work > kWorkPerPump) {
      next_pump_.Start({}, [this] { Pump(); });
      break;
    }
    CatchUp(work);
  }
  AnswerProgressRequest();
  pumping_ = false;
}

void Stream::CatchUp(std::size_t& work) {
  Watcher& watcher = *behind_.front();
  if (!watcher.snapshot) {
    if (const auto chunk = hub_.recent_.Read(watcher, work)) return SendChunk(watcher, *chunk);
  }
  StartRead(watcher);
}

void Stream::StartRead(const Watcher& watcher) {
  pending_read_ = std::make_shared<PendingRead>(this, BacklogRead(watcher, hub_.revision()));
  hub_.readers_.Submit([&hub = hub_, pending = pending_read_]() mutable {
    store::Reader reader = hub.store_.Read(store::Patience::kMayWait);
    pending->read.Run(reader);
    hub.loop_.Post([pending = std::move(pending)] {
      if (pending->stream) pending->stream->FinishRead(pending->read);
    });
  });
}

void Stream::FinishRead(const BacklogRead& read) {
  pending_read_.reset();
  Watcher& watcher = *behind_.front();
  if (watcher.snapshot && RefusalOf(read.status) == Refusal::kCompacted) {
    *watcher.snapshot = {};
    sink_.SendMark(watcher, Mark::kReset);
  } else if (!read.status.ok()) {
    sink_.SendFailure(watcher, read.status);
    Remove(watcher);
  } else if (watcher.snapshot) {
    SendSnapshot(watcher, read);
  } else {
    SendChunk(watcher, read.chunk);
  }
  Pump();
}

void Stream::SendSnapshot(Watcher& watcher, const BacklogRead& read) {
  *watcher.snapshot = *read.snapshot;
  watcher.next = {read.snapshot->revision + 1};
  if (!read.records.empty()) sink_.SendSnapshot(watcher, read.records);
  if (read.snapshot_done) {
    watcher.snapshot.reset();
    sink_.SendMark(watcher, Mark::kSynced);
  }
  EndTurn(watcher);
}

void Stream::SendChunk(Watcher& watcher, const Chunk& chunk) {
  watcher.next = chunk.next();
  mid_revision_ = chunk.more();
  if (!chunk.changes().empty()) {
    watcher.idle = false;
    sink_.SendChanges(watcher, chunk.changes(), chunk.more());
  }
  if (!mid_revision_) EndTurn(watcher);
}

void Stream::EndTurn(Watcher& watcher) {
  behind_.pop_front();
  if (watcher.snapshot || watcher.next.revision <= hub_.revision()) return Enqueue(watcher);
  GoLive(watcher);
}

}  // namespace watchkv::watch
