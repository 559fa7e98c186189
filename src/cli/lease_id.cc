#include "cli/lease_id.h"

#include <fmt/core.h>

#include <charconv>

namespace watchkv::cli {

std::string FormatLeaseId(LeaseId lease) { return fmt::format("{:016x}", lease); }

std::optional<LeaseId> ParseLeaseId(std::string_view text) {
  LeaseId lease = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), lease, 16);
  if (error != std::errc() || end != text.end() || lease == 0) return std::nullopt;
  return lease;
}

}  // namespace watchkv::cli
