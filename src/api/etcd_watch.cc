// etcd's Watch service.
#include <absl/container/btree_map.h>
#include <fmt/core.h>

#include "api/events.h"
#include "api/handler.h"
#include "api/methods.h"
#include "api/watch_sink.h"
#include "etcd/watch.pb.h"
#include "net/limits.h"
#include "watch/stream.h"

namespace watchkv::api {
namespace {

using etcdserverpb::WatchCreateRequest;
using store::Revision;
using watch::Watcher;

// For a response that is about no one watch.
constexpr std::int64_t kNoId = -1;
constexpr std::size_t kMaxWatchesPerStream = 1 << 20;

// As Go prints a gRPC error, which is what etcd sends and its clients compare with.
std::string CancelReasonOf(const absl::Status& refusal) {
  const absl::Status error = ForClient(refusal);
  const char* code = absl::IsPermissionDenied(error)  ? "PermissionDenied"
                     : absl::IsUnauthenticated(error) ? "Unauthenticated"
                                                      : "InvalidArgument";
  return fmt::format("rpc error: code = {} desc = {}", code, std::string(error.message()));
}

watch::Options OptionsOf(const WatchCreateRequest& request) {
  const auto filters = [&](int filter) {
    return std::ranges::count(request.filters(), filter) > 0;
  };
  return {.filter = {.puts = !filters(WatchCreateRequest::NOPUT),
                     .deletes = !filters(WatchCreateRequest::NODELETE)},
          .previous = request.prev_kv(),
          .split_revisions = request.fragment(),
          .progress = request.progress_notify()};
}

KeyRange WatchedRange(const Watcher& watcher) {
  return watcher.selection.clauses().front().range();
}

// What a watch counts for against the connection's share. A read of its backlog copies the range.
std::size_t KeptBytesOfRange(const KeyRange& range) {
  return net::kKeptBytesPerSelector + 2 * (range.begin.size() + range.end.size());
}

class EtcdWatchHandler final : public Handler<etcdserverpb::WatchRequest>, WatchSink {
 public:
  EtcdWatchHandler(Context& context, net::Call& call)
      : Handler(context, call),
        stream_(context.hub, *this, context.settings.progress_notify_interval) {}

  void OnWritable() override { stream_.Pump(); }
  void OnPolicyChange() override { stream_.Pump(); }
  void OnDrain() override { Fail(Refuse(Refusal::kStopping)); }

 private:
  Freshness FreshnessOf(const RequestType& request) const override {
    return request.has_create_request() && request.create_request().start_revision() == 0
               ? Freshness::kPreferred
               : Freshness::kAsItIs;
  }

  void OnRequest(etcdserverpb::WatchRequest request, std::string_view) override {
    if (request.has_create_request()) Create(request.create_request());
    if (request.has_cancel_request()) Cancel(request.cancel_request().watch_id());
    if (request.has_progress_request()) stream_.RequestProgress();
    PushBack();
  }

  // The stream's other watches go on.
  void OnDenied(const absl::Status& why) override {
    RefuseCreate(CancelReasonOf(why));
    PushBack();
  }

  // Each request adds a response, so a client that does not read must not get to send more.
  void PushBack() {
    if (!call_.writable()) SetPaused(true);
  }

  void RefuseCreate(std::string reason) {
    etcdserverpb::WatchResponse response;
    response.set_created(true);
    response.set_canceled(true);
    response.set_cancel_reason(std::move(reason));
    Send(response.SerializeAsString(), kNoId, context_.store.window().current);
  }

  void Create(const WatchCreateRequest& request) {
    const Revision current = context_.store.window().current;
    const std::string_view zero_byte("\0", 1);
    const KeyRange range =
        KeyRange::FromEtcd(request.key().empty() ? zero_byte : request.key(), request.range_end());
    if (std::string why = Objection(request, range); !why.empty()) {
      return RefuseCreate(std::move(why));
    }
    if (const absl::Status kept = call_.Keep(KeptBytesOfRange(range)); !kept.ok()) {
      return RefuseCreate(std::string(kept.message()));
    }
    etcdserverpb::WatchResponse response;
    response.set_created(true);
    auto watcher = std::make_unique<Watcher>();
    watcher->id = request.watch_id() != 0 ? request.watch_id() : TakeFreeId();
    watcher->next = {request.start_revision() != 0 ? request.start_revision() : current + 1};
    watcher->options = OptionsOf(request);
    watcher->selection.AddRange(range);
    Send(response.SerializeAsString(), watcher->id, current);
    FollowPolicy();
    stream_.Add(std::move(watcher));
  }

  // Why the watch cannot be created, or nothing.
  std::string Objection(const WatchCreateRequest& request, const KeyRange& range) const {
    if (request.start_revision() < 0) {
      return std::string(ForClient(Refuse(Refusal::kCompacted)).message());
    }
    if (range.empty()) return "mvcc: watcher range is empty";
    if (request.watch_id() != 0 && IsTaken(request.watch_id())) {
      return "mvcc: duplicate watch ID provided on the WatchStream";
    }
    if (stream_.size() + compacted_ids_.size() >= kMaxWatchesPerStream) {
      return "watchkv: a stream holds at most " + std::to_string(kMaxWatchesPerStream) + " watches";
    }
    return "";
  }

  bool IsTaken(std::int64_t id) const { return stream_.Has(id) || compacted_ids_.contains(id); }

  std::int64_t TakeFreeId() {
    while (IsTaken(next_id_)) ++next_id_;
    return next_id_++;
  }

  // False if the id is not that of a running watch.
  bool Stop(std::int64_t id) {
    const auto found = stream_.watchers().find(id);
    if (found == stream_.watchers().end()) return false;
    call_.Release(KeptBytesOfRange(WatchedRange(*found->second)));
    return stream_.Cancel(id);
  }

  void Cancel(std::int64_t id) {
    forbidden_.erase(id);
    if (const auto compacted = compacted_ids_.extract(id)) {
      call_.Release(compacted.mapped());
    } else if (!Stop(id)) {
      return;
    }
    etcdserverpb::WatchResponse response;
    response.set_canceled(true);
    Send(response.SerializeAsString(), id, context_.store.window().current);
    stream_.Pump();
  }

  void Send(std::string response, std::int64_t id, Revision revision) {
    wire::AppendNumber(response, etcdserverpb::WatchResponse::kWatchIdFieldNumber, id);
    state::AppendHeader(response, revision, context_.origin);
    call_.Send(std::move(response));
  }

  Owner owner() const override { return {Api::kEtcd, call_, sender().user}; }
  bool writable() const override { return call_.writable(); }

  void OnReady() override {
    CancelForbidden();
    SetPaused(false);
  }

  // Once it is not, it hears nothing more until CancelForbidden has had its turn.
  bool IsAllowed(const Watcher& watcher) {
    if (swept_era_ != gate().era()) NoteIfForbidden(watcher, gate().Recall(call_));
    return forbidden_.empty() || !forbidden_.contains(watcher.id);
  }

  void NoteIfForbidden(const Watcher& watcher, const Rights& rights) {
    if (rights.Reads(WatchedRange(watcher))) return;
    forbidden_.emplace(watcher.id, rights.refusal());
  }

  void CancelForbidden() {
    if (const std::uint64_t era = gate().era(); std::exchange(swept_era_, era) != era) {
      const Rights rights = gate().Recall(call_);
      for (const auto& [id, watcher] : stream_.watchers()) NoteIfForbidden(*watcher, rights);
    }
    for (const auto& [id, why] : std::exchange(forbidden_, {})) {
      if (!Stop(id)) continue;
      etcdserverpb::WatchResponse response;
      response.set_canceled(true);
      response.set_cancel_reason(CancelReasonOf(why));
      // No revision in the header: a client might resume from it, past what was withheld.
      Send(response.SerializeAsString(), id, 0);
    }
  }

  void SendChanges(const Watcher& watcher, std::span<const store::Change* const> changes,
                   bool more) override {
    if (!IsAllowed(watcher)) return;
    std::string response =
        EncodeEvents(etcdserverpb::WatchResponse::kEventsFieldNumber, changes, watcher);
    wire::AppendNumber(response, etcdserverpb::WatchResponse::kFragmentFieldNumber, more);
    Send(std::move(response), watcher.id, changes.back()->id.revision);
    // An answer to a request must not come between two fragments.
    if (more) SetPaused(true);
  }

  void SendMark(const Watcher& watcher, watch::Mark mark) override {
    if (mark == watch::Mark::kProgress && IsAllowed(watcher))
      Send({}, watcher.id, watcher.next.revision - 1);
  }

  void SendStreamProgress(Revision revision) override {
    // It would speak for the forbidden ones too.
    CancelForbidden();
    Send({}, kNoId, revision);
  }

  void SendFailure(const Watcher& watcher, const absl::Status& cause) override {
    if (RefusalOf(cause) != Refusal::kCompacted) return Fail(cause);
    compacted_ids_[watcher.id] = KeptBytesOfRange(WatchedRange(watcher));
    etcdserverpb::WatchResponse response;
    response.set_canceled(true);
    response.set_compact_revision(context_.store.window().compacted);
    // No revision in the header, as in etcd: a client might resume from it, past the gap.
    Send(response.SerializeAsString(), watcher.id, 0);
  }

  watch::Stream stream_;
  // As in etcd, a watch that compaction ended keeps its id (and its kept bytes) until the
  // client cancels it.
  absl::flat_hash_map<std::int64_t, std::size_t> compacted_ids_;
  std::int64_t next_id_ = 0;
  // Watches that have lost their permission, and how.
  absl::btree_map<std::int64_t, absl::Status> forbidden_;
  // The gate's era when all the watches were last checked.
  std::uint64_t swept_era_ = gate().era();
};

bool ReadsWatchedKeys(const Rights& rights, const etcdserverpb::WatchRequest& request) {
  const WatchCreateRequest& create = request.create_request();
  return !request.has_create_request() || rights.Reads(create.key(), create.range_end());
}

}  // namespace

std::vector<Method> EtcdWatchMethods() {
  return {
      Method::Of<EtcdWatchHandler, ReadsWatchedKeys>("etcdserverpb.Watch", "Watch", {"/v3/watch"})};
}

}  // namespace watchkv::api
