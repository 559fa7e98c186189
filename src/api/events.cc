#include "api/events.h"

#include <algorithm>
#include <deque>

#include "base/wire.h"
#include "etcd/mvcc.pb.h"
#include "state/hold_token.h"
#include "watch/chunk.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::api {

using mvccpb::Event;

void AppendEvent(std::string& response, int field, const store::Change& change,
                 watch::Options options, std::string_view hold) {
  const bool with_previous = options.previous && change.previous;
  if (options.keys_only) {
    const store::Change bare{
        .record = change.record.WithoutValue(),
        .previous = with_previous ? change.previous.WithoutValue() : store::Record(),
        .author = change.author,
        .deleted = change.deleted};
    options.keys_only = false;
    return AppendEvent(response, field, bare, options, hold);
  }
  constexpr std::size_t kFlagBytes = 2;
  const bool expired = options.expiries && change.author == store::kExpiry;
  wire::OpenField(response, field,
                  (change.deleted ? kFlagBytes : 0) + (expired ? kFlagBytes : 0) +
                      wire::FieldSize(change.record.size()) +
                      (with_previous ? wire::FieldSize(change.previous.size()) : 0) +
                      (hold.empty() ? 0 : wire::FieldSize(hold.size())));
  wire::AppendNumber(response, Event::kTypeFieldNumber,
                     change.deleted ? Event::DELETE : Event::PUT);
  wire::AppendBytes(response, Event::kKvFieldNumber, change.record.encoded());
  if (with_previous) {
    wire::AppendBytes(response, Event::kPrevKvFieldNumber, change.previous.encoded());
  }
  wire::AppendNumber(response, v1::Event::kExpiredFieldNumber, expired);
  if (!hold.empty()) wire::AppendBytes(response, v1::Event::kHoldFieldNumber, hold);
}

namespace {

constexpr std::size_t kRoomForHeader = 80;

std::string EncodeAfresh(int field, std::span<const store::Change* const> changes,
                         const watch::Watcher& watcher) {
  const watch::Options options = watcher.options;
  std::size_t bytes = kRoomForHeader;
  for (const store::Change* change : changes) bytes += watch::EventBytes(*change, options);
  std::string response;
  if (!options.keys_only) response.reserve(bytes);
  for (const store::Change* change : changes) {
    if (watcher.session == 0) {
      AppendEvent(response, field, *change, options);
    } else {
      AppendEvent(response, field, *change, options,
                  state::HoldToken{watcher.session, change->id}.ToString());
    }
  }
  return response;
}

// Events that were encoded for one watcher, and that the next is likely to be sent too.
struct EncodedEvents {
  int field;
  watch::Options options;
  std::vector<store::ChangeId> ids;
  std::string bytes;
};

}  // namespace

std::string EncodeEvents(int field, std::span<const store::Change* const> changes,
                         const watch::Watcher& watcher) {
  constexpr std::size_t kFewestWorthKeeping = 4;
  constexpr std::size_t kMostKept = 4;
  // A sync watcher's events name its holds, and a latest-only one's depend on its last mark.
  if (watcher.session != 0 || watcher.latest || changes.size() < kFewestWorthKeeping) {
    return EncodeAfresh(field, changes, watcher);
  }
  // Newest first. A network thread serves one store, in which an id is never used again.
  thread_local std::deque<EncodedEvents> kept;
  for (const EncodedEvents& events : kept) {
    if (events.field == field && events.options == watcher.options &&
        std::ranges::equal(events.ids, changes, {}, {}, &store::Change::id)) {
      std::string response;
      response.reserve(events.bytes.size() + kRoomForHeader);
      response += events.bytes;
      return response;
    }
  }
  std::string response = EncodeAfresh(field, changes, watcher);
  if (response.size() > 2 * watch::kMessageBytes) return response;
  if (kept.size() == kMostKept) kept.pop_back();
  kept.push_front({field, watcher.options, std::vector<store::ChangeId>(changes.size()), response});
  std::ranges::transform(changes, kept.front().ids.begin(), &store::Change::id);
  return response;
}

}  // namespace watchkv::api
