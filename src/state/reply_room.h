#pragma once

#include <algorithm>
#include <optional>

#include "state/reply_size.h"

namespace watchkv::state {

// The memory that has been set aside for a read's reply.
struct ReplyRoom {
  std::size_t most_bytes() const {
    return std::min(granted_bytes.value_or(SIZE_MAX), kMaxReadReplyBytes);
  }

  absl::Status Exceeded() const {
    if (most_bytes() == kMaxReadReplyBytes) return Refuse(Refusal::kReadReplyTooLarge);
    return absl::ResourceExhaustedError(
        "watchkv: the read would exceed " + std::to_string(most_bytes() >> 20) +
        " MiB, the limit for this server's memory; ask for less, in pages or with RangeStream");
  }

  // Growing by doubling would take twice the memory.
  void Reserve(std::string& reply) const {
    // An eighth for each record's tag and length, and a page for the header.
    if (expected_bytes > 0) reply.reserve(expected_bytes + expected_bytes / 8 + 4096);
  }

  std::size_t expected_bytes = 0;
  // Unset inside a write, whose outcome must not depend on the member's memory.
  std::optional<std::size_t> granted_bytes;
};

}  // namespace watchkv::state
