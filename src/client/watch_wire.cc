#include "client/watch_wire.h"

#include "client/wire.h"

namespace watchkv::inline client {

v1::WatchRequest ToRequest(const Selectors& selectors, const WatchOptions& options) {
  v1::WatchRequest request;
  Encode(selectors, *request.mutable_selectors());
  if (options.mode == WatchMode::kLatest) request.set_mode(v1::WatchRequest::LATEST);
  if (options.mode == WatchMode::kSync) request.set_mode(v1::WatchRequest::SYNC);
  request.set_start_revision(options.from);
  request.set_snapshot(options.snapshot);
  if (options.resume) {
    v1::Cursor& resume = *request.mutable_resume();
    resume.set_store_id(options.resume->store_id);
    resume.set_revision(options.resume->revision);
    resume.set_index(options.resume->index);
    resume.set_in_snapshot(options.resume->in_snapshot);
  }
  if (options.filter == WatchOptions::Filter::kPutsOnly) {
    request.set_filter(v1::WatchRequest::PUTS_ONLY);
  } else if (options.filter == WatchOptions::Filter::kDeletesOnly) {
    request.set_filter(v1::WatchRequest::DELETES_ONLY);
  }
  request.set_keys_only(options.keys_only);
  request.set_prev_kv(options.previous);
  request.set_skip_unchanged(options.skip_unchanged);
  request.set_progress_interval_ms(Encode(options.progress_interval));
  request.set_interval_ms(Encode(options.interval));
  request.set_ack_timeout_ms(Encode(options.ack_timeout));
  return request;
}

WatchEvent Decode(v1::Event& wire) {
  WatchEvent event{
      .type = wire.type() == v1::Event::DELETE ? WatchEvent::Type::kDelete : WatchEvent::Type::kPut,
      .revision = wire.kv().mod_revision(),
      .expired = wire.expired(),
      .hold = std::move(*wire.mutable_hold())};
  event.kv = Decode(*wire.mutable_kv());
  if (wire.has_prev_kv()) event.previous = Decode(*wire.mutable_prev_kv());
  return event;
}

WatchEvent TakeChange(v1::WatchResponse& response, int at, WatchMode mode) {
  v1::Event& wire = *response.mutable_events(at);
  const bool snapshot = response.type() == v1::WatchResponse::SNAPSHOT;
  const bool revision_goes_on =
      at + 1 == response.events_size()
          ? response.more()
          : response.events(at + 1).kv().mod_revision() == wire.kv().mod_revision();
  WatchEvent event = Decode(wire);
  event.snapshot = snapshot;
  event.more = revision_goes_on || snapshot || mode == WatchMode::kLatest;
  return event;
}

WatchEvent ToMark(WatchEvent::Type type, const v1::WatchResponse& response) {
  const v1::Cursor& cursor = response.cursor();
  return {.type = type,
          .revision = response.revision(),
          .cursor = {cursor.store_id(), cursor.revision(), cursor.index(), cursor.in_snapshot()}};
}

bool EndsAStep(const v1::WatchResponse& response, WatchMode mode) {
  if (response.more() || response.cursor().index() != 0) return false;
  return mode != WatchMode::kLatest ||
         (response.events().empty() && response.cursor().batch_first() == 0);
}

}  // namespace watchkv::inline client
