#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "client/connector.h"
#include "client/tenure.h"
#include "watchkv/txn.h"

namespace watchkv::inline client {

// One attachment of a sync watch. Its thread sends the acknowledgements and keep-alives, and
// declares it lost before the server may evict it. Any member takes those calls, so it outlasts a
// connection. A loss is final. Safe to share between threads.
class Session {
 public:
  struct Terms {
    std::uint64_t id = 0;
    std::chrono::milliseconds timeout{};
    // When the request to attach was sent.
    Deadline asked;
  };
  // Runs once, on the thread that finds the loss. The destructor waits for it.
  using OnLost = std::function<void(const absl::Status&)>;
  // The stream's member no longer takes the session's calls, and another does.
  using OnMoved = std::function<void()>;

  Session(Connector& connector, Terms terms, Freshness& freshness, OnLost on_lost,
          OnMoved on_moved);
  ~Session();

  // Names the connection that has the watch's stream.
  void CarriedBy(std::shared_ptr<Connection> connection);
  // Repeats `attempt`, on any member, for no longer than the session lasts.
  absl::Status Persist(Connector::Attempt attempt, const std::stop_token& stop);

  // Gives the reason if it is lost.
  absl::Status Check();
  // Returns the first reason, which may not be this one.
  absl::Status Lose(const absl::Status& reason);

  // These do not wait. What piles up during one call goes out as the next.
  void SnapshotKeyHandled();
  void Acknowledge(const std::string& hold);

  // Fails with kAborted if stale. Any other failure loses the session.
  absl::StatusOr<TxnResult> Acknowledge(const std::string& hold, const Txn& txn);

  // The snapshot is through, so the watch is fresh for as long as the session lasts.
  void Synced();

 private:
  void Keep(const std::stop_token& stop);
  // An attempt that extends the session by its answer. It refers to its arguments.
  template <typename Request, typename Response>
  auto Renewing(const Request& request, Response& response, const std::stop_token& stop);
  Deadline GoodUntil();

  // These need `mutex_`.
  Deadline NextKeepAlive() const;
  absl::Status WhyTimeRanOut() const;
  void Publish();

  Connector& connector_;
  const Terms terms_;
  // Until when the watch is sure to have handled every write that has returned.
  Freshness& freshness_;
  const OnLost on_lost_;
  const OnMoved on_moved_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  absl::Status loss_;
  Tenure tenure_{terms_.asked, terms_.timeout};
  // Null while the stream is known to need another.
  std::shared_ptr<Connection> carrier_;
  bool synced_ = false;
  std::string unacknowledged_;
  std::uint64_t keys_handled_ = 0;
  std::uint64_t keys_reported_ = 0;

  std::jthread keeper_{[this](const std::stop_token& stop) { Keep(stop); }};
};

}  // namespace watchkv::inline client
