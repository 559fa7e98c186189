#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "match/matcher.h"

namespace watchkv::match {

// Finds who selects a key, among very many. Each clause is filed under a hash of the parts that
// all its keys have in common, so a look-up is one probe for each shape in use, however many
// clauses have that shape. The order of what is found differs between runs. Not synchronized.
class HashedMatcher {
 public:
  // The subscriber must stay in place, with the same selection, until it is removed.
  void Add(Subscriber& subscriber);
  void Remove(Subscriber& subscriber);
  bool empty() const { return shapes_.empty(); }

  // Calls `found` for each who selects the key, perhaps more than once.
  void Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const;

 private:
  // Which parts of a key are hashed.
  struct Shape {
    static constexpr std::uint16_t kWholeKey = UINT16_MAX;
    // Bounds the number of shapes that prefixes make, and the cost of each.
    static constexpr std::size_t kMaxAffixBytes = 256;

    std::size_t HashOf(std::string_view key) const;
    auto operator<=>(const Shape&) const = default;

    std::uint16_t prefix_bytes = 0;
    std::uint16_t suffix_bytes = 0;
    // A bit for each of the first segments.
    std::uint32_t segments = 0;
  };

  static std::pair<Shape, std::size_t> PlaceOf(const Clause& clause);

  // How many clauses have each.
  absl::btree_map<Shape, std::size_t> shapes_;
  // Most hashes have one clause, which needs no tree.
  absl::flat_hash_map<std::size_t, Subscriber*, std::identity> first_;
  absl::flat_hash_map<std::size_t, Matcher, std::identity> others_;
};

}  // namespace watchkv::match
