#include "net/session.h"

#include <fmt/core.h>

#include "net/limits.h"

namespace watchkv::net {

absl::Status Session::CheckBuffered() const {
  // The largest request must fit, also as JSON.
  const std::size_t limit =
      std::max(kMaxBufferedBytesPerConnection, 3 * service_.max_message_bytes);
  if (buffered_bytes_ <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("watchkv: this connection has over {} MiB of unfinished requests and unread "
                  "replies",
                  limit >> 20));
}

}  // namespace watchkv::net
