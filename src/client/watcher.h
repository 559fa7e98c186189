#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "client/connector.h"
#include "client/session.h"
#include "watchkv/selector.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

// One watch, across as many connections as it takes. For one thread at a time.
class Watcher {
 public:
  Watcher(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout,
          const Selectors& selectors, const WatchOptions& options, WatchTxnCallback callback,
          std::stop_token stop);

  // Opens a stream and waits for its first response, which fixes where the watch stands.
  absl::Status Attach();

  // After a successful Attach, delivers events until the watch ends or is stopped.
  void Run();

  std::shared_ptr<const Freshness> freshness() const { return freshness_; }

  // Whether the caller is in a callback of the watch that has this token.
  static bool RunsThisThread(const std::stop_token& stop);

 private:
  // Delivers the response at hand and those after it. Returns why the stream ended.
  absl::Status Follow();
  // Attaches again after a stream that ended for this reason, or returns why the watch is over.
  absl::Status Recover(const absl::Status& why);
  absl::Status Reattach();
  // Goes on with the session's stream on whichever member answers. Returns whether that worked.
  bool ResumeSession();
  // Opens a stream and reads its first response.
  absl::Status Open(Connection& connection, Deadline deadline);
  void SetStream(std::unique_ptr<Stream> stream);
  // From the session's threads.
  void CancelStream();
  bool ShouldResync(const absl::Status& why) const;
  // Makes the next stream begin with kReset and a snapshot.
  void StartOver();

  void BeginSession();
  void Detach();

  // These fail if the stream is to be given up.
  absl::Status DeliverResponse();
  absl::Status DeliverChange(const WatchEvent& change);
  absl::Status Deliver(const WatchEvent& event, Txn& txn);
  // For an event that needs no session, and has no transaction.
  void Tell(const WatchEvent& event);
  absl::Status Invoke(const WatchEvent& event, Txn& txn);

  const std::shared_ptr<Connector> connector_;
  const std::chrono::milliseconds timeout_;
  const WatchOptions options_;
  const WatchTxnCallback callback_;
  const std::stop_token stop_;
  const std::shared_ptr<Freshness> freshness_ = std::make_shared<Freshness>();

  // Its `resume` stands just after the last response delivered.
  v1::WatchRequest request_;
  // Guards the replacement of `stream_`, which the watch's own thread may use without it.
  std::mutex stream_mutex_;
  std::unique_ptr<Stream> stream_;
  // The one that carries `stream_`.
  std::shared_ptr<Connection> connection_;
  v1::WatchResponse response_;
  // kSync: of the newest session, which may be lost.
  Session::Terms terms_;
  std::optional<Session> session_;
  Backoff backoff_;
  bool synced_ = false;
  bool reset_owed_ = false;
  // The callback's first error.
  absl::Status failure_;
};

}  // namespace watchkv::inline client
