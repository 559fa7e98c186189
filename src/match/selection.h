#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "match/clause.h"

namespace watchkv::match {

// The path of a tree without the one trailing slash that means nothing.
std::string_view TreeRoot(std::string_view path);

// The keys that one or more selectors choose.
class Selection {
 public:
  void AddRange(const KeyRange& range);
  void AddTree(std::string_view path, std::uint32_t depth = Clause::kAnyDepth);
  void AddGlob(Glob glob);

  // Makes Contains quick however many clauses there are. Add nothing afterwards.
  void Sort();

  bool Contains(std::string_view key) const;
  std::span<const Clause> clauses() const { return clauses_; }
  // Sorted ranges that do not overlap, and that hold every selected key.
  std::vector<KeyRange> Cover() const;

  bool operator==(const Selection&) const = default;

 private:
  absl::InlinedVector<Clause, 1> clauses_;
};

}  // namespace watchkv::match
