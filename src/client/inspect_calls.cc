// Watchers, sessions and a key's history.
#include <algorithm>
#include <functional>
#include <iterator>

#include "client/connector.h"
#include "client/survey.h"
#include "client/watch_wire.h"
#include "client/wire.h"
#include "watchkv/client.h"

namespace watchkv::inline client {
namespace {

std::int64_t Signed(std::uint64_t count) { return static_cast<std::int64_t>(count); }

template <typename Request>
Request ListingRequest(const InspectOptions& options) {
  Request request;
  request.set_key(options.key);
  request.set_limit(options.limit);
  return request;
}

// The enums have the same values on both sides.
WatcherInfo ToWatcherInfo(const v1::WatchersResponse::Watcher& wire) {
  WatcherInfo info{.address = wire.address(),
                   .user = wire.user(),
                   .api = static_cast<WatcherInfo::Api>(wire.api()),
                   .http = wire.http(),
                   .abridged = wire.abridged(),
                   .mode = static_cast<WatchMode>(wire.mode()),
                   .session = wire.session(),
                   .state = static_cast<WatcherInfo::State>(wire.state()),
                   .lag = wire.lag()};
  for (const v1::Selector& selector : wire.selectors()) info.selectors.push_back(Decode(selector));
  return info;
}

SessionInfo ToSessionInfo(const v1::SessionsResponse::Session& wire) {
  SessionInfo info{.id = wire.id(),
                   .user = wire.user(),
                   .abridged = wire.abridged(),
                   .ack_timeout = std::chrono::milliseconds(wire.ack_timeout_ms()),
                   .held_changes = Signed(wire.held_changes()),
                   .oldest_held_revision = wire.oldest_held_revision(),
                   .waiting_writers = Signed(wire.waiting_writers())};
  for (const v1::Selector& selector : wire.selectors()) info.selectors.push_back(Decode(selector));
  for (const auto& held : wire.held_keys()) {
    info.held_keys.push_back({held.key(), Signed(held.waiting_writers())});
  }
  return info;
}

absl::Status AskForWatchers(const v1::WatchersRequest& request, Connection& connection,
                            Deadline deadline, MemberWatchers& report) {
  v1::WatchersResponse wire;
  absl::Status status =
      connection.Call(request, wire, {.deadline = deadline, .needs_leader = false});
  if (!status.ok()) return status;
  // As when every member advertises localhost. Its watchers would be listed twice.
  if (report.id != 0 && report.id != wire.member_id()) {
    return absl::FailedPreconditionError("another member answers at the URL that it advertises");
  }
  report.id = wire.member_id();
  report.every = Signed(wire.totals().every());
  report.latest = Signed(wire.totals().latest());
  report.sync = Signed(wire.totals().sync());
  report.behind = Signed(wire.totals().behind());
  report.max_lag = wire.totals().max_lag();
  report.more = wire.more();
  for (const auto& watcher : wire.watchers()) report.watchers.push_back(ToWatcherInfo(watcher));
  return status;
}

}  // namespace

absl::StatusOr<std::vector<MemberWatchers>> Client::ListWatchers(
    const InspectOptions& options) const {
  const absl::StatusOr<std::vector<Member>> members = ListMembers(/*linearizable=*/false);
  if (!members.ok()) return members.status();
  Survey<MemberWatchers> survey(
      *connector_, timeout_,
      std::bind_front(AskForWatchers, ListingRequest<v1::WatchersRequest>(options)));
  // The given endpoints come first: the URLs that members advertise may be out of reach from here.
  for (const Endpoint& endpoint : connector_->endpoints()) survey.Ask({endpoint.url}, {});
  std::vector<MemberWatchers> given = survey.Collect();
  if (std::ranges::none_of(given, &absl::Status::ok, &MemberWatchers::failure)) {
    return given.front().failure;
  }
  std::vector<MemberWatchers> reports;
  for (const Member& member : *members) {
    if (const auto own = std::ranges::find(given, member.id, &MemberWatchers::id);
        own != given.end()) {
      reports.emplace_back(std::move(*own)).name = member.name;
    } else if (!member.client_urls.empty()) {
      survey.Ask(member.client_urls, {.id = member.id, .name = member.name});
    }
  }
  std::ranges::move(survey.Collect(), std::back_inserter(reports));
  std::ranges::stable_sort(reports, {}, &MemberWatchers::name);
  return reports;
}

absl::StatusOr<SessionList> Client::ListSessions(const InspectOptions& options) const {
  const auto request = ListingRequest<v1::SessionsRequest>(options);
  v1::SessionsResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  SessionList list{.count = Signed(response.totals().sessions()),
                   .held_changes = Signed(response.totals().held_changes()),
                   .waiting_writers = Signed(response.totals().waiting_writers()),
                   .more = response.more()};
  for (const auto& session : response.sessions()) list.sessions.push_back(ToSessionInfo(session));
  return list;
}

absl::StatusOr<HistoryPage> Client::History(const std::string& key, HistoryOptions options) const {
  v1::HistoryRequest request;
  request.set_key(key);
  request.set_revision(options.revision);
  request.set_limit(options.limit);
  request.set_keys_only(options.keys_only);
  v1::HistoryResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  HistoryPage page{.next_revision = response.next_revision(),
                   .compacted_revision = response.compacted_revision()};
  for (v1::Event& version : *response.mutable_versions()) page.versions.push_back(Decode(version));
  return page;
}

}  // namespace watchkv::inline client
