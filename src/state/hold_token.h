#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "store/change.h"

namespace watchkv::state {

// Names one change as it was delivered to one sync session.
struct HoldToken {
  static Result<HoldToken> Parse(std::string_view text);
  std::string ToString() const;

  std::uint64_t session = 0;
  store::ChangeId change;
};

}  // namespace watchkv::state
