// watchkv.v1's Watch, in all three modes.
#include <fmt/core.h>

#include "api/events.h"
#include "api/handler.h"
#include "api/methods.h"
#include "api/token.h"
#include "api/watch_request.h"
#include "api/watch_sink.h"
#include "base/random_id.h"
#include "net/limits.h"
#include "watch/stream.h"

namespace watchkv::api {
namespace {

using std::chrono::milliseconds;
using v1::WatchResponse;
using watch::Mark;
using watch::Watcher;

// About what its selectors take once they are parsed and in the matcher.
std::size_t KeptBytesOf(const v1::WatchRequest& request) {
  constexpr std::size_t kPerGlobByte = 40;
  std::size_t bytes = 0;
  for (const v1::Selector& selector : request.selectors()) {
    bytes += net::kKeptBytesPerSelector + 2 * selector.ByteSizeLong() +
             kPerGlobByte * selector.glob().size();
  }
  return bytes;
}

class WatchHandler final : public SingleRequestHandler<v1::WatchRequest>, WatchSink {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  void OnWritable() override { stream_->Pump(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  void OnRequest(v1::WatchRequest request, std::string_view) override {
    if (const absl::Status valid = Normalize(request); !valid.ok()) return Fail(valid);
    if (const absl::Status kept = call_.Keep(KeptBytesOf(request)); !kept.ok()) return Fail(kept);
    auto watcher = MakeWatcher(request, context_);
    if (!watcher.ok()) return Fail(watcher.status());
    if (gate().HasTicket(call_)) KeepTicketAlive(TicketScopeOf(request));
    watch::Sink& sink = *this;
    stream_.emplace(context_.hub, sink, milliseconds(request.progress_interval_ms()));
    if (request.mode() == v1::WatchRequest::SYNC) {
      if (!request.has_resume()) return Attach(request, *std::move(watcher));
      // The session and its holds are in the store; only its stream is new.
      (*watcher)->session = request.replaces_session();
      FailWhenEnded(request.replaces_session());
    }
    if (request.resume().in_snapshot()) SendMark(**watcher, Mark::kReset);
    stream_->Add(*std::move(watcher));
  }

  bool outlasts_writes() const override { return true; }

  std::string ScopeOf(const v1::WatchRequest& request) const override {
    return gate().HasTicket(call_) ? TicketScopeOf(request) : "";
  }

  // EventSource reconnects with the URL that it began with, however long ago that was.
  void KeepTicketAlive(const std::string& scope) {
    gate().Admit(call_, scope);
    next_ticket_use_.Start(context_.settings.token_ttl / 2,
                           [this, scope] { KeepTicketAlive(scope); });
  }

  void Attach(const v1::WatchRequest& request, std::unique_ptr<Watcher> watcher) {
    internal::Session session;
    session.set_id(watcher->session = RandomId());
    *session.mutable_request() = request;
    session.set_user(sender().user);
    session.DiscardUnknownFields();
    WatchResponse attached;
    attached.set_type(WatchResponse::ATTACHED);
    attached.set_session(session.id());
    attached.set_ack_timeout_ms(request.ack_timeout_ms());
    attaching_ = std::move(watcher);
    Submit(internal::Command::kAttach, session.SerializeAsString(), Growth::kNone,
           [this, attached](const Result<state::Reply>& reply) {
             if (!reply.ok()) return Fail(reply.status());
             call_.Send(attached.SerializeAsString());
             FailWhenEnded(attached.session());
             // Every change after this revision is held, so the stream must start right there.
             attaching_->next = {reply->revision + 1};
             if (attaching_->snapshot) attaching_->snapshot->revision = reply->revision;
             stream_->Add(std::move(attaching_));
           });
  }

  void FailWhenEnded(std::uint64_t session) {
    auto on_end = FromAnyThread([this](const std::string& reason) {
      if (!StillAllowed()) return;
      if (reason.empty()) return call_.Finish(absl::OkStatus());
      Fail(absl::AbortedError("watchkv: the sync watcher was evicted: " + reason));
    });
    Coordinate([session, on_end = std::move(on_end)](observe::Coordinator& coordinator) mutable {
      coordinator.roll().AwaitEnd(session, std::move(on_end));
    });
  }

  // `events` is the response so far, encoded.
  void Send(WatchResponse::Type type, const Watcher& watcher, store::ChangeId next,
            std::string events = {}, bool more = false) {
    if (!StillAllowed()) return;
    WatchResponse rest;
    rest.set_type(type);
    rest.set_more(more);
    if (type != WatchResponse::RESET) rest.set_revision(next.revision - 1);
    v1::Cursor& cursor = *rest.mutable_cursor();
    cursor.set_store_id(context_.store_id());
    cursor.set_revision(next.revision);
    cursor.set_index(next.index);
    cursor.set_in_snapshot(watcher.snapshot != nullptr);
    if (watcher.latest && watcher.latest->batch) {
      cursor.set_batch_first(watcher.latest->batch->first);
      cursor.set_batch_last(watcher.latest->batch->last);
      rest.set_revision(cursor.batch_first() - 1);
    }
    rest.AppendToString(&events);
    call_.Send(std::move(events));
    last_sent_ = next;
  }

  Owner owner() const override { return {Api::kNative, call_, sender().user, kept_request()}; }
  bool writable() const override { return call_.writable(); }

  void SendChanges(const Watcher& watcher, std::span<const store::Change* const> changes,
                   bool more) override {
    Send(WatchResponse::CHANGES, watcher, watcher.next,
         EncodeEvents(WatchResponse::kEventsFieldNumber, changes, watcher), more);
  }

  void SendSnapshot(const Watcher& watcher, std::span<const store::Record> records) override {
    std::string hold;
    if (watcher.session != 0) {
      hold = state::HoldToken::ForSnapshot(watcher.session).ToString();
      Coordinate(
          [session = watcher.session, count = records.size()](observe::Coordinator& coordinator) {
            coordinator.roll().AddSnapshotKeys(session, count);
          });
    }
    std::string events;
    for (const store::Record& record : records) {
      AppendEvent(events, WatchResponse::kEventsFieldNumber, {.record = record}, watcher.options,
                  hold);
    }
    Send(WatchResponse::SNAPSHOT, watcher, watcher.next, std::move(events));
  }

  void SendMark(const Watcher& watcher, Mark mark) override {
    switch (mark) {
      case Mark::kProgress:
        if (watcher.next == last_sent_) return;
        [[fallthrough]];
      case Mark::kBatchEnd:
        return Send(WatchResponse::PROGRESS, watcher, watcher.next);
      case Mark::kSynced:
        // A watch may start in the future, but a cursor from the future means a store set back.
        return Send(WatchResponse::SYNCED, watcher,
                    std::min(watcher.next, {context_.store.window().current + 1}));
      case Mark::kReset:
        // A newer snapshot would pass over changes that are held for this session.
        if (watcher.session != 0) return SendFailure(watcher, Refuse(Refusal::kCompacted));
        return Send(WatchResponse::RESET, watcher, {});
    }
  }

  void SendFailure(const Watcher& watcher, const absl::Status& cause) override {
    if (RefusalOf(cause) != Refusal::kCompacted) return Fail(cause);
    Fail(absl::OutOfRangeError(
        fmt::format("watchkv: the watch needs revision {}, but history is compacted up to {}",
                    watcher.next.revision, context_.store.window().compacted)));
  }

  std::optional<watch::Stream> stream_;
  // A sync watcher, until its session has been committed.
  std::unique_ptr<Watcher> attaching_;
  store::ChangeId last_sent_;
  net::Timer next_ticket_use_{context_.loop};
};

}  // namespace

std::vector<Method> NativeWatchMethods() {
  return {Method::Of<WatchHandler, AsPermitted>(kNativeService, "Watch", {"/watchkv/v1/watch"})};
}

}  // namespace watchkv::api
