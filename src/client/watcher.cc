#include "client/watcher.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "client/wire.h"

namespace watchkv::inline client {
namespace {

using Type = WatchEvent::Type;

void Fill(const Selector& selector, v1::Selector& wire) {
  switch (selector.kind) {
    case Selector::Kind::kKey:
      wire.set_key(selector.key);
      break;
    case Selector::Kind::kTree:
      wire.mutable_tree()->set_path(selector.key);
      if (selector.depth) wire.mutable_tree()->set_depth(*selector.depth);
      break;
    case Selector::Kind::kGlob:
      wire.set_glob(selector.key);
      break;
    case Selector::Kind::kPrefix:
      wire.set_prefix(selector.key);
      break;
    case Selector::Kind::kRange:
      wire.mutable_range()->set_begin(selector.key);
      wire.mutable_range()->set_end(selector.end);
      break;
  }
}

v1::WatchRequest ToRequest(const std::vector<Selector>& selectors, const WatchOptions& options) {
  v1::WatchRequest request;
  for (const Selector& selector : selectors) Fill(selector, *request.add_selectors());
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
  request.set_progress_interval_ms(std::clamp<std::int64_t>(
      options.progress_interval.count(), 0, std::numeric_limits<std::uint32_t>::max()));
  return request;
}

WatchEvent ToChange(v1::Event& wire, bool snapshot) {
  WatchEvent event{.type = wire.type() == v1::Event::DELETE ? Type::kDelete : Type::kPut,
                   .revision = wire.kv().mod_revision(),
                   .snapshot = snapshot,
                   .expired = wire.expired()};
  event.kv = Decode(*wire.mutable_kv());
  if (wire.has_prev_kv()) event.previous = Decode(*wire.mutable_prev_kv());
  return event;
}

WatchEvent ToMark(Type type, const v1::WatchResponse& response) {
  const v1::Cursor& cursor = response.cursor();
  return {.type = type,
          .revision = response.revision(),
          .cursor = {cursor.store_id(), cursor.revision(), cursor.index(), cursor.in_snapshot()}};
}

}  // namespace

Watcher::Watcher(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout,
                 const std::vector<Selector>& selectors, const WatchOptions& options,
                 WatchCallback callback, std::stop_token stop)
    : connector_(std::move(connector)),
      timeout_(timeout),
      wants_progress_(options.progress),
      callback_(std::move(callback)),
      stop_(std::move(stop)),
      request_(ToRequest(selectors, options)) {}

absl::Status Watcher::Attach() {
  const auto attempt = [this](Connection& connection, Deadline deadline) {
    stream_ = connection.Open(request_, stop_);
    return Receive(deadline);
  };
  return connector_->Read(After(timeout_), attempt, stop_);
}

void Watcher::Run() {
  absl::Status status = Follow();
  while (IsInterruption(status) && !stop_.stop_requested()) {
    Deliver({.type = Type::kDisconnected, .status = status});
    status = Reattach();
    if (!status.ok()) break;
    Deliver({.type = Type::kReconnected});
    status = Follow();
  }
  stream_ = nullptr;
  Deliver({.type = Type::kEnded, .status = status});
}

absl::Status Watcher::Follow() {
  while (!stop_.stop_requested()) {
    DeliverResponse();
    if (absl::Status status = Receive(kNever); !status.ok()) return status;
    backoff_ = Backoff();
  }
  return absl::CancelledError();
}

absl::Status Watcher::Reattach() {
  while (backoff_.Pause(kNever, stop_)) {
    absl::Status status = Attach();
    if (!IsInterruption(status)) return status;
  }
  return absl::CancelledError();
}

absl::Status Watcher::Receive(Deadline deadline) {
  const absl::StatusOr<bool> more = stream_->Next(response_, deadline);
  if (more.ok() && !*more) return absl::UnavailableError("the server closed the watch");
  return more.status();
}

void Watcher::DeliverResponse() {
  const v1::WatchResponse::Type type = response_.type();
  if (type == v1::WatchResponse::RESET) {
    synced_ = false;
    Deliver({.type = Type::kReset});
  }
  for (v1::Event& event : *response_.mutable_events()) {
    Deliver(ToChange(event, type == v1::WatchResponse::SNAPSHOT));
  }
  // The server says SYNCED on each connection; after the first it is only a progress mark.
  if (type == v1::WatchResponse::SYNCED && !std::exchange(synced_, true)) {
    Deliver(ToMark(Type::kSynced, response_));
  } else if (wants_progress_ && synced_ && !response_.more() && response_.cursor().index() == 0) {
    Deliver(ToMark(Type::kProgress, response_));
  }
  *request_.mutable_resume() = response_.cursor();
}

void Watcher::Deliver(const WatchEvent& event) {
  if (!stop_.stop_requested()) callback_(event);
}

}  // namespace watchkv::inline client
