#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "watchkv/selector.h"
#include "watchkv/txn.h"
#include "watchkv/types.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

class Connector;

struct ClientOptions {
  // Members of one store, each as [http://]HOST[:PORT]. They are tried in order.
  std::vector<std::string> endpoints{"http://127.0.0.1:2379"};
  // For a whole call, retries included; for Scan, for each piece; for Watch, for attaching.
  std::chrono::milliseconds timeout = std::chrono::seconds(5);
  // When every endpoint refuses, keep trying until the timeout instead of failing at once.
  bool wait_for_server = false;
  // A silent server is pinged after this long, and given up after as long again.
  std::chrono::milliseconds keepalive = std::chrono::seconds(5);
};

// Safe to share between threads. Copies are cheap and share one connection.
//
// Reads are retried until the timeout. A write is sent at most once. Failures:
//   kUnavailable       no server could be reached; a write was not sent
//   kUnknown           a write was sent and got no verdict: it may have happened, or happen yet
//   kDeadlineExceeded  a read got no answer in time
//   kOutOfRange        the revision is compacted or yet to come
//   any other          the request was refused, and changed nothing
class Client {
 public:
  // Checks the options. The first call connects.
  static absl::StatusOr<Client> Create(const ClientOptions& options = {});

  // The same client with another timeout.
  Client WithTimeout(std::chrono::milliseconds timeout) const;

  // Connects now, to learn early that no server is there.
  absl::Status Connect() const;

  // Gives nullopt if the key does not exist.
  absl::StatusOr<std::optional<KeyValue>> Get(std::string key, ReadOptions options = {}) const;

  // Reads the selected keys at one revision, all into memory.
  absl::StatusOr<RangeResult> Range(Selector keys, RangeOptions options = {}) const;

  // Gives `visit` the selected keys in order, at one revision, which it returns. Memory is bounded
  // however many there are, and a broken connection resumes after the last key. An error from
  // `visit` ends the scan and is returned.
  absl::StatusOr<Revision> Scan(const Selector& keys, ReadOptions options,
                                const std::function<absl::Status(KeyValue)>& visit) const;

  // Gives a page of one level of a tree. The empty path lists the first segments of all keys.
  absl::StatusOr<ListPage> List(const std::string& path, const ListOptions& options = {}) const;

  absl::StatusOr<PutResult> Put(std::string key, std::string value,
                                WriteOptions options = {}) const;

  // Deletes the selected keys in one revision.
  absl::StatusOr<DeleteResult> Delete(Selector keys, WriteOptions options = {}) const;

  // A condition that does not hold is no error: see TxnResult::succeeded.
  absl::StatusOr<TxnResult> Commit(const Txn& txn) const;

  // Forgets the history before `revision`.
  absl::Status Compact(Revision revision) const;

  // Returns once attached, so any later write is seen. From then on the watch reconnects for as
  // long as it takes, and delivers each change once, in order.
  absl::StatusOr<WatchHandle> Watch(const std::vector<Selector>& selectors,
                                    const WatchOptions& options, WatchCallback callback) const;
  absl::StatusOr<WatchHandle> Watch(const Selector& selector, const WatchOptions& options,
                                    WatchCallback callback) const;

 private:
  Client(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout);

  std::shared_ptr<Connector> connector_;
  std::chrono::milliseconds timeout_;
};

}  // namespace watchkv::inline client
