#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "watchkv/types.h"

namespace watchkv::inline client {

// A lease ends when it has not been renewed for its TTL, and its keys go with it in one revision.
struct Lease {
  LeaseId id = 0;
  // As granted, which is at least two seconds.
  std::chrono::seconds ttl{0};
};

struct LeaseInfo {
  Lease lease;
  // Rounded down.
  std::chrono::seconds remaining{0};
  std::vector<std::string> keys;
};

// Runs at most once, on the handle's own thread, and may use or destroy the handle. The reason is
// kNotFound if the lease has ended, and kDeadlineExceeded if it is about to for want of a renewal,
// unless the server has said that the user may no longer renew it.
using LeaseLostCallback = std::function<void(const absl::Status&)>;

// Renews a lease, through reconnects and restarts, even if its Client is gone. Destroying it or
// assigning to it revokes the lease, which may take up to the client's timeout.
// Several threads may call the const functions at once.
class [[nodiscard]] LeaseHandle {
 public:
  LeaseHandle() = default;
  LeaseHandle(LeaseHandle&& other) noexcept = default;
  LeaseHandle& operator=(LeaseHandle&& other) noexcept;
  ~LeaseHandle();

  // Zero for an empty handle.
  LeaseId id() const;
  std::chrono::seconds ttl() const;

  // False from before the server could let the lease expire, and then for good. It reads only a
  // clock, so it is right even in a process that was frozen. Another client's revocation shows at
  // the next renewal, within a third of the TTL.
  bool Alive() const;

  // Both stop the renewals and empty the handle. They wait for a running callback, unless called
  // from it, and none starts afterwards.
  //
  // Leaves the lease to run out, or to be kept by someone else.
  LeaseId Release();
  // Ends the lease now. That it has ended already is no error.
  absl::Status Revoke();

 private:
  friend class Client;
  class Keeper;

  std::shared_ptr<Keeper> keeper_;
};

}  // namespace watchkv::inline client
