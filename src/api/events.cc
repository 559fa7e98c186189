#include "api/events.h"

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

std::string EncodeEvents(int field, std::span<const store::Change* const> changes,
                         const watch::Watcher& watcher) {
  constexpr std::size_t kRoomForHeader = 80;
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

}  // namespace watchkv::api
