#include "watchkv/observer.h"

#include "client/connector.h"
#include "client/wire.h"
#include "client/worker.h"
#include "watchkv/client.h"

namespace watchkv::inline client {
namespace {

// The server checks the rest, but cannot even read a request whose name is not UTF-8.
absl::Status CheckName(const std::string& name) {
  if (EncodeText(name) == name) return absl::OkStatus();
  return absl::InvalidArgumentError("an observer's name must be ASCII");
}

ObserverInfo ToInfo(const v1::ListObserversResponse::Observer& wire) {
  ObserverInfo info{.name = wire.name(),
                    .backlog = static_cast<std::int64_t>(wire.backlog()),
                    .oldest_age = std::chrono::milliseconds(wire.oldest_age_ms()),
                    .workers = wire.workers(),
                    .claimed = static_cast<std::int64_t>(wire.claimed()),
                    .failing = static_cast<std::int64_t>(wire.failing())};
  for (const v1::Selector& selector : wire.selectors()) info.selectors.push_back(Decode(selector));
  for (const auto& key : wire.failing_keys()) {
    info.failing_keys.push_back({key.key(), key.failures(), key.last_error()});
  }
  return info;
}

}  // namespace

absl::StatusOr<Revision> Client::CreateObserver(const std::string& name, const Selectors& selectors,
                                                ObserverOptions options) const {
  v1::CreateObserverRequest request;
  request.set_name(name);
  Encode(selectors, *request.mutable_selectors());
  request.set_backfill(options.backfill);
  v1::CreateObserverResponse response;
  absl::Status status = CheckName(name);
  if (status.ok()) status = connector_->Write(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  return response.revision();
}

absl::Status Client::DeleteObserver(const std::string& name) const {
  if (absl::Status status = CheckName(name); !status.ok()) return status;
  v1::DeleteObserverRequest request;
  request.set_name(name);
  v1::DeleteObserverResponse response;
  return connector_->Write(After(timeout_), Calling(request, response));
}

absl::StatusOr<std::vector<ObserverInfo>> Client::ListObservers(const std::string& key) const {
  v1::ListObserversRequest request;
  request.set_key(key);
  v1::ListObserversResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  std::vector<ObserverInfo> observers;
  for (const auto& observer : response.observers()) observers.push_back(ToInfo(observer));
  return observers;
}

absl::Status Client::Work(const std::string& name, const WorkerOptions& options,
                          const WorkCallback& callback, const std::stop_token& stop) const {
  if (absl::Status status = CheckName(name); !status.ok()) return status;
  if (!callback) return absl::InvalidArgumentError("a worker needs a callback");
  if (options.batch == 0) return absl::InvalidArgumentError("the batch must be at least 1");
  return Worker(*connector_, timeout_, name, options, callback, stop).Run();
}

}  // namespace watchkv::inline client
