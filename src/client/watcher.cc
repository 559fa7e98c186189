#include "client/watcher.h"

#include <utility>

#include "client/callbacks.h"
#include "client/watch_wire.h"

namespace watchkv::inline client {
namespace {

using Type = WatchEvent::Type;

// Names the watch that this thread works for.
thread_local std::stop_token own_watch;

}  // namespace

Watcher::Watcher(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout,
                 const Selectors& selectors, const WatchOptions& options, WatchTxnCallback callback,
                 std::stop_token stop)
    : connector_(std::move(connector)),
      timeout_(timeout),
      options_(options),
      callback_(std::move(callback)),
      stop_(std::move(stop)),
      request_(ToRequest(selectors, options)) {}

bool Watcher::RunsThisThread(const std::stop_token& stop) { return own_watch == stop; }

void Watcher::SetStream(std::unique_ptr<Stream> stream) {
  const std::lock_guard lock(stream_mutex_);
  stream_.swap(stream);
}

void Watcher::CancelStream() {
  const std::lock_guard lock(stream_mutex_);
  if (stream_) stream_->Cancel();
}

absl::Status Watcher::Open(Connection& connection, Deadline deadline) {
  connection_ = connection.shared_from_this();
  SetStream(connection.Open(request_, stop_));
  return stream_->Receive(response_, deadline);
}

absl::Status Watcher::Attach() {
  Session::Terms terms;
  const auto attempt = [&](Connection& connection, Deadline deadline) {
    terms.asked = Clock::now();
    return Open(connection, deadline);
  };
  absl::Status status = connector_->Read(After(timeout_), attempt, stop_);
  if (ShouldResync(status)) {
    StartOver();
    status = connector_->Read(After(timeout_), attempt, stop_);
  }
  if (status.ok() && response_.type() == v1::WatchResponse::ATTACHED) {
    terms.id = response_.session();
    terms.timeout = std::chrono::milliseconds(response_.ack_timeout_ms());
    terms_ = terms;
  }
  return status;
}

void Watcher::Run() {
  own_watch = stop_;
  absl::Status status;
  while (status.ok()) status = Recover(Follow());
  SetStream(nullptr);
  if (options_.mode == WatchMode::kSync) Detach();
  Tell({.type = Type::kEnded, .status = failure_.ok() ? status : failure_});
}

absl::Status Watcher::Follow() {
  if (options_.mode == WatchMode::kSync && !session_) BeginSession();
  if (session_) session_->CarriedBy(connection_);
  while (true) {
    absl::Status status = DeliverResponse();
    status.Update(failure_);
    if (status.ok()) status = stream_->Receive(response_, kNever);
    if (!status.ok()) return status;
    if (synced_) backoff_ = Backoff();
  }
}

absl::Status Watcher::Recover(const absl::Status& why) {
  if (IsNoLeader(why)) connector_->Blame(*connection_, why);
  const bool interrupted = failure_.ok() && (IsInterruption(why) || WantsLogin(why));
  if (interrupted && session_ && ResumeSession()) return absl::OkStatus();
  const bool disconnected = interrupted && !session_;
  if (session_) {
    const absl::Status reason = session_->Lose(why);
    session_.reset();
    Tell({.type = Type::kLost, .status = reason});
    StartOver();
  } else if (disconnected) {
    Tell({.type = Type::kDisconnected, .status = why});
  } else if (ShouldResync(why)) {
    StartOver();
  } else {
    return why;
  }
  if (!failure_.ok()) return failure_;
  absl::Status status = Reattach();
  if (status.ok() && disconnected) Tell({.type = Type::kReconnected});
  return status;
}

bool Watcher::ResumeSession() {
  session_->CarriedBy(nullptr);
  if (!synced_ || !session_->Check().ok() || !backoff_.Pause(kNever, stop_)) return false;
  request_.set_replaces_session(terms_.id);
  const auto attempt = [this](Connection& connection, Deadline deadline) {
    return Open(connection, deadline);
  };
  // A loss between two streams has cancelled neither, hence the second look.
  return session_->Persist(attempt, stop_).ok() && session_->Check().ok();
}

absl::Status Watcher::Reattach() {
  SetStream(nullptr);
  while (backoff_.Pause(kNever, stop_)) {
    absl::Status status = Attach();
    if (!IsInterruption(status) && !absl::IsResourceExhausted(status)) return status;
  }
  return absl::CancelledError();
}

bool Watcher::ShouldResync(const absl::Status& why) const {
  return options_.resync && (absl::IsOutOfRange(why) || absl::IsFailedPrecondition(why));
}

void Watcher::StartOver() {
  request_.clear_resume();
  request_.clear_start_revision();
  request_.set_snapshot(true);
  request_.set_replaces_session(terms_.id);
  reset_owed_ = true;
}

void Watcher::BeginSession() {
  const auto on_lost = [this](const absl::Status& reason) {
    own_watch = stop_;
    CancelStream();
    if (options_.on_lost && !stop_.stop_requested()) options_.on_lost(reason);
  };
  session_.emplace(*connector_, terms_, *freshness_, on_lost, [this] { CancelStream(); });
}

void Watcher::Detach() {
  v1::DetachRequest request;
  request.set_session(terms_.id);
  v1::DetachResponse response;
  // If this fails, the session's deadline does the same job.
  connector_->Read(After(std::min(timeout_, terms_.timeout)), Calling(request, response))
      .IgnoreError();
}

absl::Status Watcher::DeliverResponse() {
  const v1::WatchResponse::Type type = response_.type();
  absl::Status status;
  Txn unused;
  if (std::exchange(reset_owed_, false) || type == v1::WatchResponse::RESET) {
    synced_ = false;
    status = Deliver({.type = Type::kReset}, unused);
  }
  for (int at = 0; status.ok() && at < response_.events_size(); ++at) {
    status = DeliverChange(TakeChange(response_, at, options_.mode));
  }
  if (!status.ok()) return status;
  *request_.mutable_resume() = response_.cursor();

  // The server says SYNCED on each connection; after the first it is only a progress mark.
  if (type == v1::WatchResponse::SYNCED && !std::exchange(synced_, true)) {
    if (session_) session_->Synced();
    return Deliver(ToMark(Type::kSynced, response_), unused);
  }
  const bool wants_progress = options_.progress || options_.mode == WatchMode::kLatest;
  if (!wants_progress || !synced_ || !EndsAStep(response_, options_.mode)) return status;
  return Deliver(ToMark(Type::kProgress, response_), unused);
}

absl::Status Watcher::DeliverChange(const WatchEvent& change) {
  Txn txn;
  if (absl::Status status = Deliver(change, txn); !status.ok()) return status;
  if (session_ && change.snapshot) session_->SnapshotKeyHandled();
  if (txn.empty()) {
    if (session_ && !change.snapshot) session_->Acknowledge(change.hold);
    return absl::OkStatus();
  }

  absl::StatusOr<TxnResult> result = absl::FailedPreconditionError("the event has no hold");
  if (session_ && !change.hold.empty()) {
    const absl::Status loss = session_->Check();
    result = loss.ok() ? session_->Acknowledge(change.hold, txn)
                       : absl::AbortedError("the hold is stale: the watch is lost");
  }
  WatchEvent outcome{.type = Type::kTxnResult, .revision = change.revision, .kv = change.kv};
  outcome.status = result.status();
  if (result.ok()) outcome.txn = *std::move(result);
  Tell(outcome);
  return absl::OkStatus();
}

absl::Status Watcher::Deliver(const WatchEvent& event, Txn& txn) {
  absl::Status status = failure_;
  if (status.ok() && session_) status = session_->Check();
  return status.ok() ? Invoke(event, txn) : status;
}

void Watcher::Tell(const WatchEvent& event) {
  Txn unused;
  Invoke(event, unused).IgnoreError();
}

absl::Status Watcher::Invoke(const WatchEvent& event, Txn& txn) {
  if (stop_.stop_requested()) return absl::CancelledError();
  const HoldScope scope(connector_.get(), event.hold);
  failure_.Update(Catching([&] { return callback_(event, txn); }));
  return failure_;
}

}  // namespace watchkv::inline client
