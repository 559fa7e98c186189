#include "client/lease_calls.h"

#include "watchkv/client.h"

namespace watchkv::inline client {
namespace {

using std::chrono::seconds;

absl::Status NoLease() { return absl::NotFoundError("requested lease not found"); }

}  // namespace

absl::StatusOr<Renewal> Renew(Connector& connector, LeaseId lease, Deadline deadline,
                              std::optional<std::chrono::milliseconds> patience,
                              const std::stop_token& stop) {
  etcdserverpb::LeaseKeepAliveRequest request;
  request.set_id(lease);
  etcdserverpb::LeaseKeepAliveResponse response;
  Deadline sent;
  const auto attempt = [&](Connection& connection, Deadline by) {
    sent = Clock::now();
    return connection.Call(request, response, {.deadline = by, .stop = stop});
  };
  // Renewing twice does no harm, so it is retried as a read is.
  absl::Status status = patience ? connector.Renew(deadline, *patience, attempt, stop)
                                 : connector.Read(deadline, attempt, stop);
  if (!status.ok()) return status;
  if (response.ttl() <= 0) return NoLease();
  return Renewal{sent, seconds(response.ttl())};
}

absl::StatusOr<Lease> Client::GrantLease(seconds ttl) const {
  if (ttl.count() <= 0) return absl::InvalidArgumentError("a lease's TTL must be positive");
  etcdserverpb::LeaseGrantRequest request;
  request.set_ttl(ttl.count());
  etcdserverpb::LeaseGrantResponse response;
  absl::Status status = connector_->Write(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  return Lease{response.id(), seconds(response.ttl())};
}

absl::StatusOr<Lease> Client::RenewLease(LeaseId lease) const {
  const absl::StatusOr<Renewal> renewal = Renew(*connector_, lease, After(timeout_));
  if (!renewal.ok()) return renewal.status();
  return Lease{lease, renewal->ttl};
}

absl::StatusOr<Revision> Client::RevokeLease(LeaseId lease) const {
  etcdserverpb::LeaseRevokeRequest request;
  request.set_id(lease);
  etcdserverpb::LeaseRevokeResponse response;
  absl::Status status = connector_->Write(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  return response.header().revision();
}

absl::StatusOr<LeaseInfo> Client::LeaseTimeToLive(LeaseId lease, bool with_keys) const {
  etcdserverpb::LeaseTimeToLiveRequest request;
  request.set_id(lease);
  request.set_keys(with_keys);
  etcdserverpb::LeaseTimeToLiveResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  if (response.ttl() < 0) return NoLease();
  LeaseInfo info{.lease = {lease, seconds(response.grantedttl())},
                 .remaining = seconds(response.ttl()),
                 .keys = {response.keys().begin(), response.keys().end()}};
  std::ranges::sort(info.keys);
  return info;
}

absl::StatusOr<std::vector<LeaseId>> Client::ListLeases() const {
  const etcdserverpb::LeaseLeasesRequest request;
  etcdserverpb::LeaseLeasesResponse response;
  absl::Status status = connector_->Read(After(timeout_), Calling(request, response));
  if (!status.ok()) return status;
  std::vector<LeaseId> ids;
  ids.reserve(response.leases_size());
  for (const etcdserverpb::LeaseStatus& lease : response.leases()) ids.push_back(lease.id());
  return ids;
}

}  // namespace watchkv::inline client
