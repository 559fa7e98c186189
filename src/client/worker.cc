#include "client/worker.h"

#include <deque>
#include <optional>
#include <thread>

#include "client/callbacks.h"
#include "client/completer.h"
#include "client/wire.h"

namespace watchkv::inline client {
namespace {

using Work = v1::WorkResponse::Work;

// The keys that a stream has handed out. A thread reads ahead of the callback, so that when the
// stream ends, the claims that ended with it are dropped instead of run a second time.
class Claims {
 public:
  explicit Claims(Stream& stream) : stream_(stream) {}
  ~Claims() { End(absl::CancelledError()); }

  // Waits for one. Fails with the reason that the stream ended, or on `stop`.
  absl::StatusOr<Work> Take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return !end_.ok() || !queue_.empty(); });
    if (stop.stop_requested()) return absl::CancelledError();
    if (!end_.ok()) return end_;
    Work work = std::move(queue_.front());
    queue_.pop_front();
    bytes_ -= work.ByteSizeLong();
    changed_.notify_all();
    return work;
  }

  void End(const absl::Status& why) {
    const std::lock_guard lock(mutex_);
    end_.Update(why);
    stream_.Cancel();
    changed_.notify_all();
  }

 private:
  static constexpr size_t kMaxBytes = 16 << 20;

  void Read() {
    for (v1::WorkResponse response;;) {
      const absl::Status status = stream_.Receive(response, kNever);
      if (!status.ok()) return End(status);
      std::unique_lock lock(mutex_);
      for (Work& work : *response.mutable_work()) {
        bytes_ += work.ByteSizeLong();
        queue_.push_back(std::move(work));
      }
      changed_.notify_all();
      changed_.wait(lock, [this] { return !end_.ok() || bytes_ < kMaxBytes; });
      if (!end_.ok()) return;
    }
  }

  Stream& stream_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Work> queue_;
  size_t bytes_ = 0;
  absl::Status end_;
  std::jthread reader_{[this] { Read(); }};
};

bool IsWorthRejoining(const absl::Status& why) {
  return IsInterruption(why) || absl::IsAborted(why) || absl::IsResourceExhausted(why) ||
         WantsLogin(why);
}

}  // namespace

Worker::Worker(Connector& connector, std::chrono::milliseconds timeout, const std::string& name,
               WorkerOptions options, const WorkCallback& callback, std::stop_token stop)
    : connector_(connector),
      timeout_(timeout),
      options_(std::move(options)),
      callback_(callback),
      stop_(std::move(stop)) {
  if (!options_.on_event) options_.on_event = [](const WorkerEvent&) {};
  request_.set_name(name);
  request_.set_batch(options_.batch);
  request_.set_claim_timeout_ms(Encode(options_.claim_timeout));
}

absl::Status Worker::Run() {
  absl::Status status = Join();
  while (status.ok()) {
    options_.on_event({.type = WorkerEvent::Type::kJoined});
    status = Serve();
    if (stop_.stop_requested() || !IsWorthRejoining(status)) return status;
    if (IsNoLeader(status)) connector_.Blame(*connection_, status);
    options_.on_event({.type = WorkerEvent::Type::kLeft, .status = status});
    do {
      if (!backoff_.Pause(kNever, stop_)) break;
      status = Join();
    } while (IsWorthRejoining(status) && !IsDenial(status));
  }
  return stop_.stop_requested() ? absl::OkStatus() : status;
}

absl::Status Worker::Join() {
  const auto attempt = [this](Connection& connection, Deadline deadline) {
    connection_ = connection.shared_from_this();
    stream_ = connection.Open(request_);
    // Only for now: later the stream must outlast a stop, to keep the claims being completed.
    const std::stop_callback on_stop(stop_, [this] { stream_->Cancel(); });
    v1::WorkResponse joined;
    return stream_->Receive(joined, deadline);
  };
  return connector_.Read(After(timeout_), attempt, stop_);
}

absl::Status Worker::Serve() {
  Claims claims(*stream_);
  // The server may still count the keys of a failed completion as claimed. Leaving frees them.
  Completer completer(connector_, timeout_, options_, [&](const auto& why) { claims.End(why); });
  absl::StatusOr<Work> work;
  while ((work = claims.Take(stop_)).ok()) {
    const DirtyKey key{Decode(*work->mutable_kv()), work->deleted(), work->hold()};
    Txn txn;
    const absl::Status status = Catching([&] {
      const HoldScope scope(&connector_, key.hold);
      return callback_(key, txn);
    });
    if (status.ok() || !stop_.stop_requested()) {
      completer.Add(std::move(*work->mutable_claim()), std::move(txn), status);
    }
    completer.WaitForRoom();
  }
  const absl::Status completed = completer.Finish();
  if (completed.ok()) backoff_ = Backoff();
  return stop_.stop_requested() ? completed : work.status();
}

}  // namespace watchkv::inline client
