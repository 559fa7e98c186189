#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "match/matcher.h"

namespace watchkv::match {

// Finds who selects a key, among very many. Each clause is filed under a hash of the literal pieces
// that all its keys have, one after the other, so the clauses form a trie of pieces. A look-up
// probes once for each length of piece that may come next, however many clauses have that length.
// The order of what is found differs between runs. Not synchronized.
class HashedMatcher {
 public:
  // The subscriber must stay in place, with the same selection, until it is removed.
  void Add(Subscriber& subscriber);
  void Remove(Subscriber& subscriber);
  bool empty() const { return root_.empty(); }

  // Calls `found` for each who selects the key, perhaps more than once.
  void Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const;

 private:
  // Where a piece is in the rest of a key.
  enum class Anchor : std::uint8_t { kWhole, kStart, kAnywhere, kEnd };

  struct Shape {
    auto operator<=>(const Shape&) const = default;

    Anchor anchor;
    // Zero for kWhole.
    std::uint16_t bytes;
  };

  // The pieces of one shape that may follow a place in the trie.
  struct Branch {
    Shape shape;
    std::uint32_t clauses = 0;
    // What any of them has ended with. It spares most probes, since many end with a slash.
    std::bitset<256> last_bytes;
  };
  // In order of shape.
  using Fork = std::vector<Branch>;

  // One piece of a clause, and the place that it leads to.
  struct Step {
    Shape shape;
    unsigned char last_byte;
    std::size_t place;
  };
  using Path = absl::InlinedVector<Step, 4>;

  static std::size_t PlaceAfter(std::size_t place, Anchor anchor, std::string_view piece);
  static Path PathOf(const Clause& clause);

  // These two have matched all of `key` but `rest`.
  void Follow(const Fork& fork, std::size_t place, std::string_view key, std::string_view rest,
              absl::FunctionRef<void(Subscriber&)> found) const;
  // Returns whether any clause is at that place, or beyond.
  bool Reach(std::size_t place, std::string_view key, std::string_view rest,
             absl::FunctionRef<void(Subscriber&)> found) const;

  Fork root_;
  // Only globs have more than one piece.
  absl::flat_hash_map<std::size_t, Fork, std::identity> forks_;
  // Most places have one clause, which needs no tree.
  absl::flat_hash_map<std::size_t, Subscriber*, std::identity> first_;
  absl::flat_hash_map<std::size_t, Matcher, std::identity> others_;
};

}  // namespace watchkv::match
