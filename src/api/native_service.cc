// The watchkv.v1 service.
#include <fmt/core.h>

#include "api/events.h"
#include "api/handler.h"
#include "api/methods.h"
#include "api/watch_request.h"
#include "state/list.h"
#include "watch/stream.h"

namespace watchkv::api {
namespace {

using v1::WatchResponse;
using watch::Mark;
using watch::Watcher;

class WatchHandler final : public SingleRequestHandler<v1::WatchRequest>, watch::Sink {
 public:
  using SingleRequestHandler::SingleRequestHandler;

  void OnWritable() override { stream_->Pump(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  void OnRequest(v1::WatchRequest request, std::string_view) override {
    auto watcher = MakeWatcher(request, context_.store_id, context_.store.window().current);
    if (!watcher.ok()) return Fail(watcher.status());
    if (request.resume().in_snapshot()) SendMark(**watcher, Mark::kReset);
    watch::Sink& sink = *this;
    stream_.emplace(context_.hub, sink, ProgressInterval(request));
    stream_->Add(*std::move(watcher));
  }

  // `events` is the response so far, encoded.
  void Send(WatchResponse::Type type, const Watcher& watcher, store::ChangeId next,
            std::string events = {}, bool more = false) {
    WatchResponse rest;
    rest.set_type(type);
    rest.set_more(more);
    if (type != WatchResponse::RESET) rest.set_revision(next.revision - 1);
    v1::Cursor& cursor = *rest.mutable_cursor();
    cursor.set_store_id(context_.store_id);
    cursor.set_revision(next.revision);
    cursor.set_index(next.index);
    cursor.set_in_snapshot(watcher.snapshot != nullptr);
    rest.AppendToString(&events);
    call_.Send(std::move(events));
    last_sent_ = next;
  }

  bool writable() const override { return call_.writable(); }

  void SendChanges(const Watcher& watcher, std::span<const store::Change* const> changes,
                   bool more) override {
    Send(WatchResponse::CHANGES, watcher, watcher.next,
         EncodeEvents(WatchResponse::kEventsFieldNumber, changes, watcher.options), more);
  }

  void SendSnapshot(const Watcher& watcher, std::span<const store::Record> records) override {
    std::string events;
    for (const store::Record& record : records) {
      AppendEvent(events, WatchResponse::kEventsFieldNumber, {.record = record}, watcher.options);
    }
    Send(WatchResponse::SNAPSHOT, watcher, watcher.next, std::move(events));
  }

  void SendMark(const Watcher& watcher, Mark mark) override {
    switch (mark) {
      case Mark::kProgress:
        if (watcher.next != last_sent_) Send(WatchResponse::PROGRESS, watcher, watcher.next);
        return;
      case Mark::kSynced:
        // A watch may start in the future, but a cursor from the future means a store set back.
        return Send(WatchResponse::SYNCED, watcher,
                    std::min(watcher.next, {context_.store.window().current + 1}));
      case Mark::kReset:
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
  store::ChangeId last_sent_;
};

class ListHandler final : public SingleRequestHandler<v1::ListRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::ListRequest request, std::string_view) override {
    AnswerWithRead([request = std::move(request)](store::Reader& reader) {
      return state::List(reader, request);
    });
  }
};

}  // namespace

std::vector<Method> NativeMethods() {
  constexpr std::string_view kService = "watchkv.v1.WatchKV";
  return {Method::Of<WatchHandler>(kService, "Watch"), Method::Of<ListHandler>(kService, "List")};
}

}  // namespace watchkv::api
