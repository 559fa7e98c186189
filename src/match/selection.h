#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/key_range.h"
#include "match/glob.h"

namespace watchkv::match {

// The path of a tree without the one trailing slash that means nothing.
std::string_view TreeRoot(std::string_view path);

// A range of keys, perhaps narrowed by a depth or a glob.
struct Clause {
  static constexpr std::uint32_t kAnyDepth = std::numeric_limits<std::uint32_t>::max();

  // For a key that is known to be in the range.
  bool Admits(std::string_view key) const;

  KeyRange range;
  std::shared_ptr<const Glob> glob;
  // The most segments that a key may have beyond the range's beginning.
  std::uint32_t depth = kAnyDepth;
  // In a sorted selection: which of the clauses up to this one ends last.
  std::uint32_t furthest = 0;
};

// The keys that one or more selectors choose.
class Selection {
 public:
  void AddRange(KeyRange range);
  void AddTree(std::string_view path, std::uint32_t depth = Clause::kAnyDepth);
  void AddGlob(Glob glob);

  // Makes Contains quick however many clauses there are. Add nothing afterwards.
  void Sort();

  bool Contains(std::string_view key) const;
  std::span<const Clause> clauses() const { return clauses_; }
  // Sorted ranges that do not overlap, and that hold every selected key.
  std::vector<KeyRange> Cover() const;

 private:
  absl::InlinedVector<Clause, 1> clauses_;
  bool sorted_ = false;
};

}  // namespace watchkv::match
