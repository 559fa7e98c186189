#include "watchkv/client.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "client/callbacks.h"
#include "client/connector.h"
#include "client/intervals.h"
#include "client/wire.h"

namespace watchkv::inline client {
namespace {

constexpr std::chrono::milliseconds kKeepalive{5000};
// Twice this leaves a read, at the usual timeout, the time to ask another member.
constexpr std::chrono::milliseconds kKeepaliveWithSpares{1500};

bool OnlyReads(const Txn& txn) {
  const auto only_reads = [](const Op& op) {
    const Txn* nested = std::get_if<Txn>(&op.step);
    return nested != nullptr ? OnlyReads(*nested) : std::holds_alternative<Op::RangeOp>(op.step);
  };
  return std::ranges::all_of(txn.branch(true), only_reads) &&
         std::ranges::all_of(txn.branch(false), only_reads);
}

// A lone put goes as a plain Put: the largest values that the server takes leave no room for a
// transaction around them.
absl::Status Send(Connection& connection, const etcdserverpb::TxnRequest& request,
                  etcdserverpb::TxnResponse& response, const CallOptions& options) {
  if (!request.compare().empty() || !request.failure().empty() || request.success_size() != 1 ||
      !request.success(0).has_request_put()) {
    return connection.Call(request, response, options);
  }
  etcdserverpb::PutResponse& put = *response.add_responses()->mutable_response_put();
  absl::Status status = connection.Call(request.success(0).request_put(), put, options);
  *response.mutable_header() = put.header();
  response.set_succeeded(true);
  return status;
}

template <typename Result>
absl::StatusOr<Result> CommitOne(const Client& client, Op op) {
  absl::StatusOr<TxnResult> txn = client.Commit(Txn().Then(std::move(op)));
  if (!txn.ok()) return txn.status();
  return std::get<Result>(std::move(txn->results.at(0).result));
}

// Streams the rest of `request`, and narrows it past each key that `visit` has had. The status of
// `visit` is kept apart, so that it is never taken for a broken connection.
absl::Status StreamRest(Connection& connection, etcdserverpb::RangeRequest& request,
                        std::chrono::milliseconds timeout, Deadline& deadline,
                        const std::function<absl::Status(KeyValue)>& visit, absl::Status& visited) {
  const auto stream = connection.Open(request);
  for (etcdserverpb::RangeStreamResponse piece;;) {
    const absl::StatusOr<bool> more = stream->Next(piece, deadline);
    if (!more.ok() || !*more) return more.status();
    auto& kvs = *piece.mutable_range_response()->mutable_kvs();
    if (kvs.empty()) continue;
    request.set_key(kvs.rbegin()->key() + '\0');
    for (mvccpb::KeyValue& kv : kvs) {
      visited = visit(Decode(kv));
      if (!visited.ok()) return absl::OkStatus();
    }
    deadline = After(timeout);
    // A single key is done: narrowing it has named another key.
    if (request.range_end().empty()) return absl::OkStatus();
  }
}

}  // namespace

Client::Client(std::shared_ptr<Connector> connector, std::chrono::milliseconds timeout)
    : connector_(std::move(connector)), timeout_(timeout) {}

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  if (options.timeout.count() <= 0) return absl::InvalidArgumentError("timeout must be positive");
  const std::chrono::milliseconds keepalive =
      options.keepalive.value_or(options.endpoints.size() > 1 ? kKeepaliveWithSpares : kKeepalive);
  if (keepalive.count() <= 0 || keepalive > std::chrono::days(1)) {
    return absl::InvalidArgumentError("keepalive must be positive and at most a day");
  }
  if (absl::Status status = Login::Check(options.login); !status.ok()) return status;
  absl::StatusOr<std::vector<Endpoint>> endpoints = ParseEndpoints(options.endpoints, options.tls);
  if (!endpoints.ok()) return endpoints.status();
  Dialing dialing{options.tls, keepalive, std::make_shared<Login>(options.login)};
  return Client(std::make_shared<Connector>(*std::move(endpoints), std::move(dialing),
                                            options.wait_for_server),
                options.timeout);
}

Client Client::WithTimeout(std::chrono::milliseconds timeout) const {
  Client changed = *this;
  changed.timeout_ = timeout;
  return changed;
}

Client Client::WithHold(std::string hold) const {
  Client changed = *this;
  changed.hold_ = std::move(hold);
  return changed;
}

absl::Status Client::Connect() const {
  return connector_->Read(After(timeout_), [](Connection&, Deadline) { return absl::OkStatus(); });
}

absl::StatusOr<std::optional<KeyValue>> Client::Get(std::string key, ReadOptions options) const {
  absl::StatusOr<RangeResult> range =
      Range(Selector::Key(std::move(key)),
            {.revision = options.revision, .keys_only = options.keys_only});
  if (!range.ok()) return range.status();
  if (range->kvs.empty()) return std::optional<KeyValue>();
  return std::optional(std::move(range->kvs.front()));
}

absl::StatusOr<RangeResult> Client::Range(Selector keys, RangeOptions options) const {
  return CommitOne<RangeResult>(*this, Op::Range(std::move(keys), options));
}

absl::StatusOr<PutResult> Client::Put(std::string key, std::string value,
                                      WriteOptions options) const {
  return CommitOne<PutResult>(*this, Op::Put(std::move(key), std::move(value), options));
}

absl::StatusOr<DeleteResult> Client::Delete(Selector keys, WriteOptions options) const {
  return CommitOne<DeleteResult>(*this, Op::Delete(std::move(keys), options));
}

absl::StatusOr<TxnResult> Client::Commit(const Txn& txn) const {
  etcdserverpb::TxnRequest request;
  if (absl::Status status = Encode(txn, request); !status.ok()) return status;
  const bool only_reads = OnlyReads(txn);
  const std::string hold = only_reads ? "" : hold_.value_or(HoldScope::For(*connector_));
  // grpc++ aborts the process over any other metadata.
  if (!std::ranges::all_of(hold, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the hold token is not one that an event carried");
  }
  absl::StatusOr<TxnResult> result;
  const auto attempt = [&](Connection& connection, Deadline deadline) {
    etcdserverpb::TxnResponse response;
    absl::Status sent = Send(connection, request, response, {deadline, hold});
    if (!sent.ok()) return sent;
    result = Decode(txn, response);
    return result.status();
  };
  absl::Status status = only_reads ? connector_->Read(After(timeout_), attempt)
                                   : connector_->Write(After(timeout_), attempt);
  if (!status.ok()) return status;
  return result;
}

absl::Status Client::Compact(Revision revision) const {
  etcdserverpb::CompactionRequest request;
  request.set_revision(revision);
  etcdserverpb::CompactionResponse response;
  return connector_->Write(After(timeout_), Calling(request, response));
}

absl::StatusOr<Revision> Client::Scan(const Selector& keys, ReadOptions options,
                                      const std::function<absl::Status(KeyValue)>& visit) const {
  const absl::StatusOr<std::vector<Interval>> intervals = ToIntervals(keys);
  if (!intervals.ok()) return intervals.status();
  // A stream names its revision only at its end, too late for a resume or a second interval.
  const absl::StatusOr<RangeResult> pinned = Range(
      Selector::Key(intervals->front().key), {.revision = options.revision, .count_only = true});
  if (!pinned.ok()) return pinned.status();

  for (const Interval& interval : *intervals) {
    etcdserverpb::RangeRequest request;
    request.set_key(interval.key);
    request.set_range_end(interval.end);
    request.set_revision(pinned->revision);
    request.set_keys_only(options.keys_only);
    absl::Status visited;
    absl::Status status =
        connector_->Read(After(timeout_), [&](Connection& connection, Deadline& deadline) {
          return StreamRest(connection, request, timeout_, deadline, visit, visited);
        });
    status.Update(visited);
    if (!status.ok()) return status;
  }
  return pinned->revision;
}

absl::StatusOr<ListPage> Client::List(const std::string& path, const ListOptions& options) const {
  v1::ListRequest request;
  request.set_path(path);
  request.set_revision(options.revision);
  request.set_limit(options.limit);
  request.set_page_token(options.page_token);
  request.set_keys_only(options.keys_only);
  v1::ListResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;

  ListPage page{.revision = response.revision(), .next_page_token = response.next_page_token()};
  const std::string prefix = ChildPrefix(path);
  for (v1::ListResponse::Entry& entry : *response.mutable_entries()) {
    page.entries.push_back({.name = entry.name(),
                            .path = prefix + entry.name(),
                            .has_children = entry.has_children()});
    if (entry.has_kv()) page.entries.back().kv = Decode(*entry.mutable_kv());
  }
  return page;
}

}  // namespace watchkv::inline client
