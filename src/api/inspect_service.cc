// watchkv.v1's Inspect service.
#include <functional>

#include "api/errors.h"
#include "api/events.h"
#include "api/handler.h"
#include "api/methods.h"
#include "api/validation.h"
#include "api/watcher_list.h"
#include "state/session_report.h"

namespace watchkv::api {
namespace {

constexpr Setting kListingLimit{"the limit", 100, 1, 1'000};
constexpr Setting kHistoryLimit{"the limit", 100, 1, 10'000};
constexpr std::size_t kHistoryPageBytes = 1 << 20;
// For each network thread.
constexpr std::size_t kMaxListings = 16;

class StatsHandler final : public SingleRequestHandler<v1::StatsRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(v1::StatsRequest, std::string_view) override {
    watch::CountWatchers(context_.hubs,
                         FromAnyThread([this](const watch::Census& census) { Report(census); }));
  }

  void Report(const watch::Census& census) {
    const node::WriteStats& writes = context_.replica.stats();
    v1::StatsResponse stats;
    stats.set_member_id(context_.node.id());
    stats.set_leader_id(context_.standing.leader);
    stats.set_unix_ms(node::UnixMilliseconds());
    stats.set_watchers(census.watchers());
    stats.set_writes(writes.puts.value() + writes.deletes.value());
    stats.set_events(census.events);
    AnswerWithRead([stats](store::Reader& reader) mutable -> Result<std::string> {
      const store::RevisionWindow window = reader.window();
      WATCHKV_ASSIGN_OR_RETURN(const auto keys, reader.Count(KeyRange::Prefix(""), window.current));
      stats.set_keys(keys);
      stats.set_revision(window.current);
      stats.set_compacted_revision(std::max<store::Revision>(window.compacted, 0));
      return stats.SerializeAsString();
    });
  }
};

// For a method that has other threads list what the caller may see.
template <typename Request>
class ListingHandler : public SingleRequestHandler<Request> {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

 protected:
  // Takes the encoded response, once, on any thread.
  using OnListed = absl::AnyInvocable<void(Result<std::string>)>;

  virtual void List(state::Viewer viewer, std::size_t limit, OnListed done) = 0;

 private:
  void OnRequest(Request request, std::string_view) final {
    Context& context = this->context_;
    const Result<std::uint32_t> limit = kListingLimit.Resolve(request.limit());
    if (!limit.ok()) return this->Fail(limit.status());
    if (context.listings >= kMaxListings) {
      return this->Fail(TooMany("listings of watchers or sessions are under way", kMaxListings));
    }
    auto answer = this->FromAnyThread(
        [this, request, era = this->gate().era()](Result<std::string> response) {
          if (era == this->gate().era()) return this->Answer(std::move(response));
          // It was made under permissions that have changed since.
          if (this->StillAllowed()) OnRequest(request, {});
        });
    ++context.listings;
    const state::Machine& machine = context.replica.machine();
    List({machine, machine.auth().Share(), this->sender().user, request.key()}, *limit,
         [&context, answer = std::move(answer)](Result<std::string> response) {
           context.loop.Post([&context] { --context.listings; });
           answer(std::move(response));
         });
  }
};

class WatchersHandler final : public ListingHandler<v1::WatchersRequest> {
 public:
  using ListingHandler::ListingHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshIfLed(); }

  void List(state::Viewer viewer, std::size_t limit, OnListed done) override {
    const auto list = std::make_shared<WatcherList>(std::move(viewer), limit);
    watch::TakeCensus(context_.hubs, std::bind_front(&WatcherList::Visit, list),
                      [list, member = context_.node.id(),
                       done = std::move(done)](const watch::Census& census) mutable {
                        v1::WatchersResponse response = list->Finish(census);
                        response.set_member_id(member);
                        done(response.SerializeAsString());
                      });
  }
};

// Every member's machine has the sessions, so this needs a read barrier and no relay.
class SessionsHandler final : public ListingHandler<v1::SessionsRequest> {
 public:
  using ListingHandler::ListingHandler;

 private:
  void List(state::Viewer viewer, std::size_t limit, OnListed done) override {
    context_.node.AwaitFresh([&machine = context_.replica.machine(), viewer = std::move(viewer),
                              limit, done = std::move(done)](const absl::Status& fresh) mutable {
      if (!fresh.ok()) return done(fresh);
      done(state::SessionReport::Make(machine, viewer, limit).SerializeAsString());
    });
  }
};

Result<std::string> ReadHistory(store::Reader& reader, const v1::HistoryRequest& request) {
  using Response = v1::HistoryResponse;
  if (request.key().empty()) return Invalid("the key is empty");
  if (request.revision() < 0) return Invalid("the revision is negative");
  const store::RevisionWindow window = reader.window();
  if (request.revision() > window.current) return Refuse(Refusal::kFutureRevision);
  WATCHKV_ASSIGN_OR_RETURN(std::uint32_t room, kHistoryLimit.Resolve(request.limit()));
  std::string response;
  const auto add = [&](const store::Change& change) {
    AppendEvent(response, Response::kVersionsFieldNumber, change, {.expiries = true});
    return --room > 0 && response.size() < kHistoryPageBytes;
  };
  const store::Revision last = request.revision() != 0 ? request.revision() : window.current;
  WATCHKV_ASSIGN_OR_RETURN(const store::Revision next,
                           reader.ScanVersions(request.key(), last, !request.keys_only(), add));
  wire::AppendNumber(response, Response::kNextRevisionFieldNumber, next);
  wire::AppendNumber(response, Response::kRevisionFieldNumber, window.current);
  wire::AppendNumber(response, Response::kCompactedRevisionFieldNumber,
                     std::max<store::Revision>(window.compacted, 0));
  return response;
}

class HistoryHandler final : public SingleRequestHandler<v1::HistoryRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::HistoryRequest request, std::string_view) override {
    AnswerWithRead([request = std::move(request)](store::Reader& reader) {
      return ReadHistory(reader, request);
    });
  }
};

template <typename Request>
bool ReadsAnyKeyNamed(const Rights& rights, const Request& request) {
  return request.key().empty() ? rights.signed_in() : rights.Reads(request.key());
}

}  // namespace

std::vector<Method> InspectMethods() {
  constexpr std::string_view kService = "watchkv.v1.Inspect";
  return {Method::Of<StatsHandler, AnyUser>(kService, "Stats", {"/watchkv/v1/inspect/stats"}),
          Method::Of<WatchersHandler, ReadsAnyKeyNamed>(kService, "Watchers",
                                                        {"/watchkv/v1/inspect/watchers"}),
          Method::Of<SessionsHandler, ReadsAnyKeyNamed>(kService, "Sessions",
                                                        {"/watchkv/v1/inspect/sessions"}),
          Method::Of<HistoryHandler, ReadsAnyKeyNamed>(kService, "History",
                                                       {"/watchkv/v1/inspect/history"})};
}

}  // namespace watchkv::api
