// A COMMANDS entry says whose commands it holds, so that each member can answer its own callers:
//
//   count of parts | for each: origin, sequence, count of commands | what state::Machine applies
//
// The numbers are varints.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace watchkv::node {

// Names one bundle.
struct Part {
  // Names one run of one member.
  std::uint64_t origin = 0;
  std::uint64_t sequence = 0;
  std::uint64_t count = 0;
};
using Parts = absl::InlinedVector<Part, 4>;

void AppendParts(std::string& entry, std::span<const Part> parts);
// Takes them off the front. Nothing if the entry is malformed.
std::optional<Parts> TakeParts(std::string_view& entry);

}  // namespace watchkv::node
