#include "base/status.h"

#include <absl/strings/cord.h>

#include <string>

namespace watchkv {
namespace {

constexpr absl::string_view kPayloadName = "watchkv/refusal";

}  // namespace

absl::Status Invalid(const std::string& why) {
  return absl::InvalidArgumentError("watchkv: " + why);
}

absl::Status Refuse(Refusal refusal) {
  absl::Status status = absl::AbortedError("refused");
  status.SetPayload(kPayloadName, absl::Cord(std::string(1, static_cast<char>(refusal))));
  return status;
}

std::optional<Refusal> RefusalOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadName);
  if (!payload) return std::nullopt;
  return static_cast<Refusal>((*payload)[0]);
}

}  // namespace watchkv
