#include "watch/hub.h"

#include "watch/stream.h"

namespace watchkv::watch {

Hub::Hub(net::EventLoop& loop, store::Store& store, WorkerPool& readers)
    : loop_(loop),
      store_(store),
      reads_(loop, readers),
      recent_(store.window().current),
      compacted_(store.window().compacted) {}

void Hub::Notify(std::shared_ptr<const store::ChangeBatch> batch) {
  std::unique_lock lock(inbox_mutex_);
  const bool posted = !inbox_.empty();
  if (inbox_bytes_ > kMaxInboxBytes || batch->jumped) {
    inbox_.clear();
    inbox_bytes_ = 0;
    inbox_overflowed_ = true;
  }
  inbox_bytes_ += sizeof(*batch) + batch->bytes;
  inbox_.push_back(std::move(batch));
  lock.unlock();
  if (!posted) loop_.Post([this] { Dispatch(); });
}

void Hub::Dispatch() {
  std::unique_lock lock(inbox_mutex_);
  const auto batches = std::exchange(inbox_, {});
  const bool overflowed = std::exchange(inbox_overflowed_, false);
  inbox_bytes_ = 0;
  lock.unlock();

  const store::RevisionWindow window = batches.back()->window;
  if (overflowed) {
    for (Stream* stream : streams_) stream->FallBehindAll(window.current);
  }
  if (overflowed || streams_.empty()) {
    recent_.Reset(window.current);
  } else {
    for (const auto& batch : batches) {
      for (const Change& change : batch->changes) Match(change);
      recent_.Add(batch);
    }
    Deliver();
  }
  // A client that knows how far it is can resume after the compaction without reloading.
  if (std::exchange(compacted_, window.compacted) != window.compacted) {
    for (Stream* stream : streams_) stream->MarkAll();
  }
  for (Stream* stream : std::exchange(waiting_, {})) stream->Pump();
  recent_.Trim();
}

void Hub::Match(const Change& change) {
  if (matcher_.empty()) return;
  matcher_.Find(change.record.key(), [&](match::Subscriber& subscriber) {
    auto& watcher = static_cast<Watcher&>(subscriber);
    if (change.id < watcher.next || watcher.standing == Standing::kAbandoned) return;
    if (watcher.latest) return leaving_.push_back({&watcher, {change.id.revision}});
    const Interest interest = InterestIn(change, watcher.options, watcher.session);
    if (interest == Interest::kNone) return;
    if (watcher.dispatch_slot == Watcher::kUntouched) {
      watcher.dispatch_slot = static_cast<std::uint32_t>(matches_.size());
      matches_.push_back({&watcher});
    }
    Matches& matches = matches_[watcher.dispatch_slot];
    // Found through a second selector.
    if (!matches.changes.empty() && matches.changes.back() == &change) return;
    matches.changes.push_back(&change);
    matches.bytes += EventBytes(change, watcher.options);
    // Whatever is more than one plain message goes by the stream's queue, at the client's pace.
    if (matches.bytes > kMessageBytes || interest == Interest::kNeedsDisk) {
      leaving_.emplace_back(&watcher, matches.changes.front()->id);
    }
  });
  for (const auto& [watcher, next] : leaving_) {
    if (watcher->standing == Standing::kLive) watcher->stream->FallBehind(*watcher, next);
  }
  leaving_.clear();
}

void Hub::Deliver() {
  for (const Matches& matches : matches_) {
    Watcher& watcher = *matches.watcher;
    watcher.dispatch_slot = Watcher::kUntouched;
    if (watcher.standing != Standing::kLive) continue;
    watcher.stream->DeliverLive(watcher, matches.changes, matches.bytes);
  }
  matches_.clear();
}

void Hub::CountSent(std::size_t bytes) {
  if (sent_this_turn_ == 0 && bytes > 0) loop_.AtEndOfTurn([this] { sent_this_turn_ = 0; });
  sent_this_turn_ += bytes;
}

void Hub::Abandon(std::unique_ptr<Watcher> watcher) {
  if (watcher->standing == Standing::kLive) watcher->standing = Standing::kAbandoned;
  watcher->stream = nullptr;
  // Its timer would call the stream.
  watcher->latest.reset();
  abandoned_.push_back(std::move(watcher));
  if (!std::exchange(clearing_abandoned_, true)) ClearAbandonedLater();
}

void Hub::ClearAbandonedLater() {
  loop_.Post([this] {
    ClearAbandoned(kRemovalsPerTurn);
    clearing_abandoned_ = !abandoned_.empty();
    if (clearing_abandoned_) ClearAbandonedLater();
  });
}

void Hub::ClearAbandoned(std::size_t most) {
  for (; most > 0 && !abandoned_.empty(); --most) {
    if (abandoned_.back()->standing == Standing::kAbandoned) matcher_.Remove(*abandoned_.back());
    abandoned_.pop_back();
  }
}

}  // namespace watchkv::watch
