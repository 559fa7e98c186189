#include "state/hold_token.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <vector>

namespace watchkv::state {

Result<HoldToken> HoldToken::Parse(std::string_view text) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::string_view(text.data(), text.size()), absl::MaxSplits('.', 2));
  HoldToken token;
  if (parts.size() == 3 && absl::SimpleHexAtoi(parts[0], &token.session) &&
      absl::SimpleAtoi(parts[1], &token.change.revision) &&
      absl::SimpleAtoi(parts[2], &token.change.index)) {
    return token;
  }
  return Invalid("the hold token is not one that an event carried");
}

std::string HoldToken::ToString() const {
  return absl::StrCat(absl::Hex(session), ".", change.revision, ".", change.index);
}

}  // namespace watchkv::state
