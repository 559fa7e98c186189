#include "node/entry_parts.h"

#include "base/wire.h"

namespace watchkv::node {

void AppendParts(std::string& entry, std::span<const Part> parts) {
  wire::AppendVarint(entry, parts.size());
  for (const Part& part : parts) {
    for (const std::uint64_t number : {part.origin, part.sequence, part.count}) {
      wire::AppendVarint(entry, number);
    }
  }
}

std::optional<Parts> TakeParts(std::string_view& entry) {
  const auto count = wire::TakeVarint(entry);
  if (!count) return std::nullopt;
  Parts parts;
  while (parts.size() < *count) {
    Part& part = parts.emplace_back();
    for (std::uint64_t* field : {&part.origin, &part.sequence, &part.count}) {
      const auto number = wire::TakeVarint(entry);
      if (!number) return std::nullopt;
      *field = *number;
    }
  }
  return parts;
}

}  // namespace watchkv::node
