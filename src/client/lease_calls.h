#pragma once

#include "client/connector.h"
#include "watchkv/types.h"

namespace watchkv::inline client {

struct Renewal {
  Deadline sent;
  std::chrono::seconds ttl{0};
};

// Renews once, with retries until `deadline`. With `patience`, as Connector::Renew does.
// kNotFound if the lease has ended.
absl::StatusOr<Renewal> Renew(Connector& connector, LeaseId lease, Deadline deadline,
                              std::optional<std::chrono::milliseconds> patience = {},
                              const std::stop_token& stop = {});

}  // namespace watchkv::inline client
