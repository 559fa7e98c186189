#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "watchkv/cluster.h"
#include "watchkv/credentials.h"
#include "watchkv/inspect.h"
#include "watchkv/lease.h"
#include "watchkv/observer.h"
#include "watchkv/selector.h"
#include "watchkv/txn.h"
#include "watchkv/types.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

class Connector;

struct ClientOptions {
  // Members of one store, each as [http[s]://]HOST[:PORT] or unix[s]://PATH. They are tried in
  // order. One with no scheme has TLS if any of `tls` is set.
  std::vector<std::string> endpoints{"127.0.0.1:2379"};
  // For a whole call, retries included; for Scan, for each piece; for Watch, for attaching.
  std::chrono::milliseconds timeout = std::chrono::seconds(5);
  // When every endpoint refuses, keep trying until the timeout instead of failing at once.
  bool wait_for_server = false;
  // A silent server is pinged after this long, and given up after as long again. Unset: 5 s, or
  // 1.5 s if there is another endpoint to turn to.
  std::optional<std::chrono::milliseconds> keepalive;
  TlsOptions tls;
  // The client logs in by itself, and again whenever its token is no longer good.
  LoginOptions login;
};

// Safe to share between threads. Copies are cheap and share one connection.
//
// Reads are retried until the timeout, on the next member if need be. A write is sent again only
// after an answer that rules out its effect, such as that the member has no leader. Failures:
//   kUnavailable       no server could be reached, or none has a leader; a write had no effect
//   kUnknown           a write was sent and got no verdict: it may have happened, or happen yet
//   kDeadlineExceeded  a read got no answer in time
//   kOutOfRange        the revision is compacted or yet to come
//   kAborted           a write bore a stale hold, and changed nothing
//   kUnauthenticated   the password is wrong, or the server wants a user
//   kPermissionDenied  the user lacks the right
//   any other          the request was refused, and changed nothing
class Client {
 public:
  // Checks the options. The first call connects.
  static absl::StatusOr<Client> Create(const ClientOptions& options = {});

  // The same client with another timeout.
  Client WithTimeout(std::chrono::milliseconds timeout) const;
  std::chrono::milliseconds timeout() const { return timeout_; }

  // The same client, whose writes bear a sync event's hold: for a thread or process that works for
  // the callback. They do not wait and are not sent back to that watch. They are stale once the
  // event's key has changed or the event is acknowledged. With an empty hold they bear none, even
  // inside a callback. It also takes a DirtyKey's hold.
  Client WithHold(std::string hold) const;

  // Connects and logs in now, to learn early that either fails.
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

  // Gives a page of the key's versions that compaction has kept.
  absl::StatusOr<HistoryPage> History(const std::string& key, HistoryOptions options = {}) const;

  absl::StatusOr<PutResult> Put(std::string key, std::string value,
                                WriteOptions options = {}) const;

  // Deletes the selected keys in one revision.
  absl::StatusOr<DeleteResult> Delete(Selector keys, WriteOptions options = {}) const;

  // A condition that does not hold is no error: see TxnResult::succeeded.
  absl::StatusOr<TxnResult> Commit(const Txn& txn) const;

  // Forgets the history before `revision`.
  absl::Status Compact(Revision revision) const;

  // Nothing renews it: see HoldLease. The calls that take an id give kNotFound once it has ended.
  absl::StatusOr<Lease> GrantLease(std::chrono::seconds ttl) const;

  // Starts its TTL afresh, once.
  absl::StatusOr<Lease> RenewLease(LeaseId lease) const;

  // Ends it and deletes its keys. Gives the store's revision after that.
  absl::StatusOr<Revision> RevokeLease(LeaseId lease) const;

  // The keys are in order.
  absl::StatusOr<LeaseInfo> LeaseTimeToLive(LeaseId lease, bool with_keys = false) const;

  // The first to expire comes first.
  absl::StatusOr<std::vector<LeaseId>> ListLeases() const;

  // Renews it now, and from then on. `on_lost` may run before this returns.
  absl::StatusOr<LeaseHandle> KeepLease(LeaseId lease, LeaseLostCallback on_lost = {}) const;

  // Grants a lease and keeps it.
  absl::StatusOr<LeaseHandle> HoldLease(std::chrono::seconds ttl,
                                        LeaseLostCallback on_lost = {}) const;

  // Returns once attached, so any later write is seen. From then on the watch reconnects for as
  // long as it takes, and delivers changes in order.
  absl::StatusOr<WatchHandle> Watch(const Selectors& selectors, const WatchOptions& options,
                                    WatchCallback callback) const;
  absl::StatusOr<WatchHandle> Watch(const Selectors& selectors, const WatchOptions& options,
                                    WatchTxnCallback callback) const;

  // Each write to a selected key after the returned revision leaves the key dirty, until a worker
  // has handled it. kAlreadyExists if the name is taken.
  absl::StatusOr<Revision> CreateObserver(const std::string& name, const Selectors& selectors,
                                          ObserverOptions options = {}) const;

  // Its dirty keys go with it. kNotFound if there is none.
  absl::Status DeleteObserver(const std::string& name) const;

  // In order of name. With a key, only those that select it.
  absl::StatusOr<std::vector<ObserverInfo>> ListObservers(const std::string& key = {}) const;

  // Works for an observer on the calling thread, one key at a time, and rejoins for as long as it
  // takes. On `stop` it lets a running callback return, and completes what was done. It fails if
  // it cannot join at first or complete at the end, and with kNotFound if the observer is deleted.
  absl::Status Work(const std::string& name, const WorkerOptions& options,
                    const WorkCallback& callback, const std::stop_token& stop = {}) const;

  // One for each member, in order of name. Those that are not among the endpoints are asked at the
  // URLs that they advertise.
  absl::StatusOr<std::vector<MemberWatchers>> ListWatchers(
      const InspectOptions& options = {}) const;
  absl::StatusOr<SessionList> ListSessions(const InspectOptions& options = {}) const;

  // In order of name. Unless `linearizable`, as one member sees it, which needs no quorum.
  absl::StatusOr<std::vector<Member>> ListMembers(bool linearizable = true) const;

  // Makes room for a member that is then to be started. A voter counts once it has caught up.
  absl::StatusOr<AddedMember> AddMember(const std::vector<std::string>& peer_urls,
                                        bool learner = false) const;

  // These give kNotFound for an unknown member, and kFailedPrecondition if the change is not safe.
  absl::Status RemoveMember(MemberId member) const;
  absl::Status PromoteMember(MemberId member) const;
  absl::Status UpdateMember(MemberId member, const std::vector<std::string>& peer_urls) const;

  // Finds the leader, which need not be among the endpoints, and has it hand over to `member`.
  absl::Status MoveLeader(MemberId member) const;

  // One for each endpoint, in order. All are asked at once.
  std::vector<MemberStatus> EndpointStatus() const;
  // One for each member, at the URLs that it advertises, in order of name.
  absl::StatusOr<std::vector<MemberStatus>> ClusterStatus() const;

 private:
  Client(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout);

  std::shared_ptr<Connector> connector_;
  std::chrono::milliseconds timeout_;
  // Unset: that of the callback running on the calling thread, if any.
  std::optional<std::string> hold_;
};

}  // namespace watchkv::inline client
