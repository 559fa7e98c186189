// The values that flags take, spelled as Go's flag package and etcd spell them.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/status.h"

namespace watchkv::config {

using List = std::vector<std::string>;

// A size is in bytes and a duration in nanoseconds.
using Value = std::variant<bool, std::int64_t, std::string, List>;

struct Type {
  enum Kind {
    kBool,
    kNumber,
    kSize,
    kDuration,
    kText,
    kList,
    kUrls,
    kFeatureGates,
    // Needs no value, and takes any.
    kAnything,
  };

  Kind kind;
  // Bounds of a number.
  std::int64_t least = 0;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  // If any, a text is one of these, or empty.
  std::vector<std::string_view> choices;
};

// An error says what was expected, but not where `text` came from.
Result<Value> Parse(const Type& type, const std::string& text);

}  // namespace watchkv::config
