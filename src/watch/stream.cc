// A stream's watchers, and the delivery of their changes. Progress is in stream_progress.cc.
#include "watch/stream.h"

#include <algorithm>

namespace watchkv::watch {
namespace {

// After looking at this many changes, a stream lets the rest of its loop run.
constexpr std::size_t kWorkPerPump = 32 << 10;

// A replay keeps a reader, a network thread and its client busy, and a write may wait for each to
// finish the message in hand. So its messages are small, unless turns come too seldom for that.
std::size_t ReplayMessageBytes(net::Clock::duration since_last) {
  constexpr std::size_t kBytesPerMicrosecond = 256;
  return std::clamp<std::size_t>(since_last / std::chrono::microseconds(1) * kBytesPerMicrosecond,
                                 kMessageBytes / 4, kMessageBytes);
}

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
  for (std::size_t left = Hub::kRemovalsPerTurn; left > 0 && !watchers_.empty(); --left) {
    Remove(*watchers_.rbegin()->second);
  }
  if (pending_read_) pending_read_->stream = nullptr;
  for (auto& [id, watcher] : watchers_) {
    --hub_.census_.OfMode(*watcher);
    hub_.Abandon(std::move(watcher));
  }
  hub_.streams_.erase(this);
  hub_.waiting_.erase(this);
}

void Stream::Add(std::unique_ptr<Watcher> added) {
  // No connection's share counts the abandoned, so they must go as fast as others come.
  hub_.ClearAbandoned(1);
  Watcher& watcher = *added;
  watcher.stream = this;
  const store::Reader reader = hub_.store_.Read(store::Patience::kImmediate);
  if (!watcher.snapshot && watcher.next.revision < reader.window().compacted) {
    if (!watcher.latest) return sink_.SendFailure(watcher, Refuse(Refusal::kCompacted));
    StartOver(watcher);
  }
  if (!watcher.snapshot) sink_.SendMark(watcher, Mark::kSynced);
  if (watcher.next.revision > reader.window().current + 1) {
    future_starts_[watcher.id] = watcher.next.revision;
  }
  ++hub_.census_.OfMode(watcher);
  watchers_.emplace(watcher.id, std::move(added));
  if (watcher.options.progress && !progress_timer_.running()) {
    progress_timer_.Start(progress_interval_, [this] { OnProgressInterval(); });
  }
  if (!HasMissed(watcher, reader)) return GoLive(watcher);
  Enqueue(watcher);
  Pump();
}

bool Stream::HasMissed(const Watcher& watcher, const store::Reader& reader) const {
  if (watcher.snapshot || (watcher.latest && watcher.latest->batch)) return true;
  const Revision first = watcher.next.revision;
  if (first > hub_.revision()) return false;
  // When many clients reconnect at once, most have missed nothing, and the index knows it.
  return first < reader.window().compacted ||
         std::ranges::any_of(
             watcher.selection.clauses(),
             [&](const match::Clause& clause) {
               return reader.ChangedSince(clause.range(), first);
             });
}

bool Stream::Cancel(std::int64_t id) {
  const auto found = watchers_.find(id);
  if (found == watchers_.end()) return false;
  Remove(*found->second);
  return true;
}

void Stream::Remove(Watcher& watcher) {
  if (watcher.standing == Standing::kLive) hub_.matcher_.Remove(watcher);
  if (watcher.standing == Standing::kBehind) {
    if (behind_.front() == &watcher) {
      if (pending_read_) std::exchange(pending_read_, nullptr)->stream = nullptr;
      mid_revision_ = false;
    }
    behind_.erase(watcher.place_in_queue);
  }
  --hub_.census_.OfMode(watcher);
  const std::int64_t id = watcher.id;
  future_starts_.erase(id);
  watchers_.erase(id);
}

void Stream::GoLive(Watcher& watcher) {
  watcher.standing = Standing::kLive;
  hub_.matcher_.Add(watcher);
}

void Stream::Enqueue(Watcher& watcher) {
  watcher.standing = Standing::kBehind;
  watcher.place_in_queue = behind_.insert(behind_.end(), &watcher);
  if (!watcher.latest) hub_.recent_.ExpectReader();
}

void Stream::Gather(Watcher& watcher) {
  watcher.standing = Standing::kGathering;
  watcher.latest->tick.Start(watcher.latest->interval, [this, &watcher] {
    Enqueue(watcher);
    Pump();
  });
}

void Stream::StartOver(Watcher& watcher) {
  watcher.snapshot = std::make_unique<SnapshotPlace>();
  if (watcher.latest) watcher.latest->batch.reset();
  mid_revision_ = false;
  sink_.SendMark(watcher, Mark::kReset);
}

void Stream::DeliverLive(Watcher& watcher, std::span<const Change* const> changes,
                         std::size_t bytes) {
  if (!CanSend() || hub_.has_sent_enough()) return FallBehind(watcher, changes.front()->id);
  hub_.CountSent(bytes);
  watcher.next = {hub_.revision() + 1};
  watcher.idle = false;
  hub_.census_.events += changes.size();
  sink_.SendChanges(watcher, changes, /*more=*/false);
}

void Stream::FallBehind(Watcher& watcher, ChangeId next) {
  hub_.matcher_.Remove(watcher);
  watcher.next = next;
  if (watcher.latest) return Gather(watcher);
  Enqueue(watcher);
  hub_.waiting_.insert(this);
}

void Stream::FallBehindAll(Revision last) {
  for (const auto& [id, watcher] : watchers_) {
    if (watcher->standing != Standing::kLive || watcher->next.revision > last) continue;
    FallBehind(*watcher, std::max(watcher->next, {hub_.revision() + 1}));
  }
}

void Stream::Pump() {
  // The sink may add a watcher from within OnReady.
  if (std::exchange(pumping_, true)) return;
  for (std::size_t work = 0; sink_.writable();) {
    if (CanSend()) sink_.OnReady();
    SendMarks();
    if (behind_.empty() || pending_read_ || !sink_.writable()) break;
    if (work > kWorkPerPump || hub_.has_sent_enough()) {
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
  if (watcher.snapshot) return StartRead(watcher);
  if (watcher.latest) {
    std::optional<BatchSpan>& batch = watcher.latest->batch;
    if (!batch) batch = {watcher.next.revision, hub_.revision()};
  } else {
    if (const auto chunk = hub_.recent_.Read(watcher, work)) {
      hub_.CountSent(chunk->bytes());
      return SendChunk(watcher, *chunk);
    }
  }
  StartRead(watcher);
}

void Stream::StartRead(const Watcher& watcher) {
  const net::Clock::time_point now = net::Clock::now();
  const std::size_t bytes = ReplayMessageBytes(now - std::exchange(last_read_, now));
  pending_read_ = std::make_shared<PendingRead>(this, BacklogRead(watcher, hub_.revision(), bytes));
  hub_.reads_.Submit([&hub = hub_, pending = pending_read_]() mutable -> Task {
    if (pending->stream) {
      store::Reader reader = hub.store_.Read(store::Patience::kMayWait);
      pending->read.Run(reader);
    }
    return [pending = std::move(pending)] {
      if (Stream* stream = pending->stream) stream->FinishRead(pending->read);
    };
  });
}

void Stream::FinishRead(const BacklogRead& read) {
  pending_read_.reset();
  Watcher& watcher = *behind_.front();
  if ((watcher.snapshot || watcher.latest) && RefusalOf(read.status) == Refusal::kCompacted) {
    StartOver(watcher);
  } else if (!read.status.ok()) {
    sink_.SendFailure(watcher, read.status);
    Remove(watcher);
  } else if (watcher.snapshot) {
    SendSnapshot(watcher, read);
  } else {
    // The next batch is measured against this one's mark, so the client must get it.
    if (watcher.latest && read.selected_any) watcher.latest->mark_owed = true;
    watcher.search = read.search;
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
  Coalescing* latest = watcher.latest.get();
  if (latest && watcher.next.revision > latest->batch->last) latest->batch.reset();
  if (!chunk.changes().empty()) {
    watcher.idle = false;
    hub_.census_.events += chunk.changes().size();
    sink_.SendChanges(watcher, chunk.changes(), chunk.more());
  }
  if (latest && !latest->batch && std::exchange(latest->mark_owed, false)) {
    sink_.SendMark(watcher, Mark::kBatchEnd);
  }
  if (!mid_revision_) EndTurn(watcher);
}

void Stream::EndTurn(Watcher& watcher) {
  behind_.pop_front();
  if (watcher.latest && !watcher.snapshot && !watcher.latest->batch) {
    const bool missed = HasMissed(watcher, hub_.store_.Read(store::Patience::kImmediate));
    return missed ? Gather(watcher) : GoLive(watcher);
  }
  const bool behind =
      watcher.snapshot || watcher.latest || watcher.next.revision <= hub_.revision();
  behind ? Enqueue(watcher) : GoLive(watcher);
}

}  // namespace watchkv::watch
