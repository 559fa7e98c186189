#include <absl/strings/str_cat.h>

#include <thread>

#include "client/callbacks.h"
#include "client/lease_calls.h"
#include "client/tenure.h"
#include "watchkv/client.h"

namespace watchkv::inline client {
namespace {

using std::chrono::milliseconds;

// A TTL can be centuries, which would overflow the clock.
milliseconds TermOf(const Renewal& renewal) {
  return std::min<milliseconds>(renewal.ttl, std::chrono::years(1));
}

}  // namespace

class LeaseHandle::Keeper : public std::enable_shared_from_this<Keeper> {
 public:
  Keeper(Client client, Connector& connector, LeaseId id, const Renewal& first)
      : client_(std::move(client)),
        connector_(connector),
        lease_{id, first.ttl},
        interval_(TermOf(first) / 3),
        tenure_(first.sent, TermOf(first)) {
    freshness_.Set(tenure_.good_until());
  }

  void Start(LeaseLostCallback on_lost) {
    // The thread shares this object, since the callback may destroy the handle.
    thread_ = std::jthread(
        [self = shared_from_this(), on_lost = std::move(on_lost)](const std::stop_token& stop) {
          const absl::Status loss = self->Keep(stop);
          self->freshness_.Set(Deadline::min());
          if (stop.stop_requested() || !on_lost) return;
          Catching([&] {
            on_lost(loss);
            return absl::OkStatus();
          }).IgnoreError();
        });
  }

  void Stop() {
    thread_.request_stop();
    thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
  }

  bool Alive() const { return freshness_.Holds(); }
  const Client& client() const { return client_; }
  const Lease& lease() const { return lease_; }

 private:
  // Returns at a stop, or with the reason for the loss.
  absl::Status Keep(const std::stop_token& stop) {
    absl::Status failure;
    while (SleepUntil(tenure_.last_heard() + interval_, stop) && tenure_.Holds()) {
      for (Backoff backoff; !(failure = RenewOnce(stop)).ok();) {
        if (absl::IsNotFound(failure) || IsDenial(failure)) return failure;
        if (!backoff.Pause(tenure_.good_until(), stop)) return TimedOut(failure);
      }
    }
    return TimedOut(failure);
  }

  absl::Status RenewOnce(const std::stop_token& stop) {
    const absl::StatusOr<Renewal> renewal =
        Renew(connector_, lease_.id, tenure_.good_until(), interval_ / 2, stop);
    if (!renewal.ok()) return renewal.status();
    tenure_.Extend(renewal->sent, TermOf(*renewal));
    freshness_.Set(tenure_.good_until());
    return absl::OkStatus();
  }

  absl::Status TimedOut(const absl::Status& failure) const {
    return absl::DeadlineExceededError(absl::StrCat("the lease was not renewed within its ",
                                                    lease_.ttl.count(), " s",
                                                    failure.ok() ? "" : ": ", failure.message()));
  }

  // It owns the connector.
  const Client client_;
  Connector& connector_;
  const Lease lease_;
  const milliseconds interval_;
  Tenure tenure_;
  Freshness freshness_;
  std::jthread thread_;
};

LeaseHandle& LeaseHandle::operator=(LeaseHandle&& other) noexcept {
  if (this == &other) return *this;
  Revoke().IgnoreError();
  keeper_ = std::move(other.keeper_);
  return *this;
}

// A lease that cannot be revoked runs out by itself.
LeaseHandle::~LeaseHandle() { Revoke().IgnoreError(); }

LeaseId LeaseHandle::id() const { return keeper_ ? keeper_->lease().id : 0; }

std::chrono::seconds LeaseHandle::ttl() const {
  return keeper_ ? keeper_->lease().ttl : Lease().ttl;
}

bool LeaseHandle::Alive() const { return keeper_ && keeper_->Alive(); }

LeaseId LeaseHandle::Release() {
  const std::shared_ptr<Keeper> keeper = keeper_;
  if (!keeper) return 0;
  keeper->Stop();
  keeper_.reset();
  return keeper->lease().id;
}

absl::Status LeaseHandle::Revoke() {
  if (!keeper_) return absl::OkStatus();
  const Client client = keeper_->client();
  absl::Status status = client.RevokeLease(Release()).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<LeaseHandle> Client::KeepLease(LeaseId lease, LeaseLostCallback on_lost) const {
  const absl::StatusOr<Renewal> first = Renew(*connector_, lease, After(timeout_));
  if (!first.ok()) return first.status();
  LeaseHandle handle;
  handle.keeper_ = std::make_shared<LeaseHandle::Keeper>(*this, *connector_, lease, *first);
  handle.keeper_->Start(std::move(on_lost));
  return handle;
}

absl::StatusOr<LeaseHandle> Client::HoldLease(std::chrono::seconds ttl,
                                              LeaseLostCallback on_lost) const {
  const absl::StatusOr<Lease> lease = GrantLease(ttl);
  if (!lease.ok()) return lease.status();
  return KeepLease(lease->id, std::move(on_lost));
}

}  // namespace watchkv::inline client
