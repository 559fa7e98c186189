#include "client/session.h"

#include <absl/strings/str_cat.h>

#include "client/wire.h"

namespace watchkv::inline client {

using std::chrono::milliseconds;

// Nobody reads the stream while the callback runs, so the connection is looked at this often.
constexpr milliseconds kLookInterval{100};

Session::Session(Connector& connector, Terms terms, Freshness& freshness, OnLost on_lost,
                 OnMoved on_moved)
    : connector_(connector),
      terms_(terms),
      freshness_(freshness),
      on_lost_(std::move(on_lost)),
      on_moved_(std::move(on_moved)) {}

Session::~Session() {
  keeper_.request_stop();
  keeper_.join();
  freshness_.Set(Deadline::min());
}

void Session::CarriedBy(std::shared_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  carrier_ = std::move(connection);
}

Deadline Session::GoodUntil() {
  const std::lock_guard lock(mutex_);
  return tenure_.good_until();
}

absl::Status Session::Persist(Connector::Attempt attempt, const std::stop_token& stop) {
  // A slow answer is better than none if there is nobody else to ask.
  const milliseconds patience = terms_.timeout / (connector_.endpoints().size() > 1 ? 4 : 1);
  return connector_.Renew(GoodUntil(), patience, attempt, stop);
}

template <typename Request, typename Response>
auto Session::Renewing(const Request& request, Response& response, const std::stop_token& stop) {
  return [&, stop](Connection& connection, Deadline deadline) {
    const Deadline sent = Clock::now();
    absl::Status status = connection.Call(request, response, {.deadline = deadline, .stop = stop});
    if (!status.ok()) return status;
    std::unique_lock lock(mutex_);
    tenure_.Extend(sent, milliseconds(response.remaining_ms()));
    Publish();
    // A snapshot cannot be resumed, so its stream is left to finish or to break.
    if (!synced_ || !carrier_ || carrier_.get() == &connection) return status;
    carrier_ = nullptr;
    lock.unlock();
    on_moved_();
    return status;
  };
}

absl::Status Session::Check() {
  std::unique_lock lock(mutex_);
  if (!loss_.ok() || tenure_.Holds()) return loss_;
  const absl::Status reason = WhyTimeRanOut();
  lock.unlock();
  return Lose(reason);
}

absl::Status Session::WhyTimeRanOut() const {
  const std::string deadline = absl::StrCat("its ", terms_.timeout.count(), " ms deadline");
  const Deadline now = Clock::now();
  const milliseconds silence = std::chrono::floor<milliseconds>(now - tenure_.last_heard());
  if (silence < terms_.timeout / 2) {
    return absl::DeadlineExceededError("the watcher left an event unacknowledged up to " +
                                       deadline);
  }
  // Had this process been running, it would have come here a margin earlier.
  if (now > tenure_.good_until() + tenure_.margin()) {
    return absl::DeadlineExceededError(absl::StrCat("the watcher was silent for ", silence.count(),
                                                    " ms, and is evicted at ", deadline));
  }
  return absl::DeadlineExceededError("the server did not answer the watcher within " + deadline);
}

absl::Status Session::Lose(const absl::Status& reason) {
  {
    const std::lock_guard lock(mutex_);
    if (!loss_.ok()) return loss_;
    loss_ = reason;
    Publish();
  }
  on_lost_(reason);
  return reason;
}

void Session::SnapshotKeyHandled() {
  const std::lock_guard lock(mutex_);
  if (keys_handled_++ == keys_reported_) wake_.notify_one();
}

void Session::Acknowledge(const std::string& hold) {
  {
    const std::lock_guard lock(mutex_);
    unacknowledged_ = hold;
  }
  wake_.notify_one();
}

absl::StatusOr<TxnResult> Session::Acknowledge(const std::string& hold, const Txn& txn) {
  v1::AcknowledgeRequest request;
  request.set_hold(hold);
  v1::AcknowledgeResponse response;
  absl::Status status = Encode(txn, *request.mutable_txn());
  if (status.ok()) status = connector_.Write(GoodUntil(), Renewing(request, response, {}));
  if (!status.ok()) {
    Lose({status.code(), absl::StrCat("the acknowledgement failed: ", status.message())})
        .IgnoreError();
    return status;
  }
  if (response.stale()) return absl::AbortedError("the hold is stale: its key has changed since");
  return Decode(txn, *response.mutable_txn());
}

void Session::Synced() {
  const std::lock_guard lock(mutex_);
  synced_ = true;
  Publish();
}

void Session::Publish() {
  freshness_.Set(synced_ && loss_.ok() ? tenure_.good_until() : Deadline::min());
}

Deadline Session::NextKeepAlive() const {
  // Progress through a snapshot stands in for an acknowledgement, so it is not kept waiting.
  return tenure_.last_heard() + terms_.timeout / (keys_handled_ == keys_reported_ ? 5 : 50);
}

void Session::Keep(const std::stop_token& stop) {
  while (!stop.stop_requested() && Check().ok()) {
    std::unique_lock lock(mutex_);
    // Then a keep-alive finds out at once whether any member is left.
    const bool broke = carrier_ && carrier_->state() != Connection::State::kReady;
    if (broke) carrier_ = nullptr;
    absl::Status status;
    if (!unacknowledged_.empty()) {
      v1::AcknowledgeRequest request;
      v1::AcknowledgeResponse response;
      request.set_hold(std::exchange(unacknowledged_, {}));
      lock.unlock();
      status = Persist(Renewing(request, response, stop), stop);
    } else if (const Deadline due = NextKeepAlive(); !broke && Clock::now() < due) {
      wake_.wait_until(lock, stop, std::min({due, tenure_.good_until(), After(kLookInterval)}),
                       [&] { return !unacknowledged_.empty() || NextKeepAlive() < due; });
    } else {
      v1::KeepAliveRequest request;
      v1::KeepAliveResponse response;
      request.set_session(terms_.id);
      request.set_snapshot_keys_handled(keys_reported_ = keys_handled_);
      lock.unlock();
      status = Persist(Renewing(request, response, stop), stop);
    }
    // A call that ran out of time is better explained by Check.
    if (status.ok() || stop.stop_requested() || absl::IsDeadlineExceeded(status)) continue;
    if (Check().ok()) Lose(status).IgnoreError();
  }
}

}  // namespace watchkv::inline client
