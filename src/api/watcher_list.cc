#include "api/watcher_list.h"

#include <algorithm>
#include <limits>

#include "api/watch_sink.h"
#include "base/check.h"
#include "base/wire.h"
#include "watch/stream.h"

namespace watchkv::api {
namespace {

using WatcherRow = v1::WatchersResponse::Watcher;

constexpr store::Revision kNotBehind = std::numeric_limits<store::Revision>::max();

v1::Selector SelectorFor(const KeyRange& range) {
  v1::Selector selector;
  if (range.single()) {
    selector.set_key(range.begin);
  } else if (range.end.empty() && range.begin == std::string_view("\0", 1)) {
    // No key is empty, so this is how etcd's clients ask for all of them.
    selector.set_prefix("");
  } else if (range.end == KeyRange::Prefix(range.begin).end) {
    selector.set_prefix(range.begin);
  } else {
    selector.mutable_range()->set_begin(range.begin);
    selector.mutable_range()->set_end(range.end);
  }
  return selector;
}

WatcherRow::State StateOf(const watch::Watcher& watcher) {
  if (watcher.standing == watch::Standing::kLive) return WatcherRow::LIVE;
  if (watcher.standing == watch::Standing::kGathering) return WatcherRow::GATHERING;
  return watcher.snapshot ? WatcherRow::SNAPSHOT : WatcherRow::BEHIND;
}

WatcherRow DescribeWatcher(const watch::Watcher& watcher, const WatchSink::Owner& owner,
                           const state::Viewer& viewer) {
  WatcherRow row;
  if (viewer.Knows(owner.user)) {
    const std::string_view address = owner.call.client_address();
    row.set_address(std::string(address.empty() ? "unix" : address));
  }
  row.set_user(viewer.NameOf(owner.user));
  row.set_http(!owner.call.is_grpc());
  v1::WatchRequest request;
  if (owner.api == WatchSink::Api::kNative) {
    WATCHKV_CHECK(wire::Parse(owner.request, request));
  } else {
    row.set_api(owner.api == WatchSink::Api::kEtcd ? WatcherRow::ETCD : WatcherRow::LOCK);
    row.set_watch_id(watcher.id);
    for (const match::Clause& clause : watcher.selection.clauses()) {
      *request.add_selectors() = SelectorFor(clause.range());
    }
  }
  state::Viewer::Abridge(request.selectors(), row);
  row.set_mode(request.mode());
  row.set_session(watcher.session);
  row.set_state(StateOf(watcher));
  return row;
}

}  // namespace

bool WatcherList::Visit(const watch::Watcher& watcher, store::Revision reached,
                        store::Revision newest) {
  newest_ = std::max(newest_, newest);
  if (watcher.standing != watch::Standing::kBehind) reached = kNotBehind;
  if (full() && reached >= rows_.rbegin()->first) return false;
  if (!viewer_.Sees(watcher.selection)) return !full();
  const WatchSink::Owner owner = static_cast<const WatchSink&>(watcher.stream->sink()).owner();
  // It has been ended, and is only waiting for its client to read that.
  if (!owner.call.open()) return !full();
  if (full()) rows_.erase(std::prev(rows_.end()));
  rows_.emplace(reached, DescribeWatcher(watcher, owner, viewer_));
  return !full();
}

v1::WatchersResponse WatcherList::Finish(const watch::Census& census) {
  v1::WatchersResponse response;
  v1::WatchersResponse::Totals& totals = *response.mutable_totals();
  totals.set_every(census.every);
  totals.set_latest(census.latest);
  totals.set_sync(census.sync);
  totals.set_behind(census.behind);
  totals.set_max_lag(census.max_lag);
  response.set_more(full());
  if (full()) rows_.erase(std::prev(rows_.end()));
  for (auto& [reached, row] : rows_) {
    if (reached != kNotBehind) row.set_lag(newest_ - reached);
    totals.set_max_lag(std::max(totals.max_lag(), row.lag()));
    *response.add_watchers() = std::move(row);
  }
  return response;
}

}  // namespace watchkv::api
