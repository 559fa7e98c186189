#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "match/selection.h"

namespace watchkv::match {

// Something that selects keys. Derive from it to be found by a Matcher.
struct Subscriber {
  Selection selection;
};

// Finds who selects a key, at a cost that grows with the number found and only logarithmically
// with the rest. Not synchronized.
class Matcher {
 public:
  Matcher();
  Matcher(Matcher&&) noexcept;
  ~Matcher();

  // The subscriber must stay in place, with the same selection, until it is removed.
  void Add(Subscriber& subscriber);
  void Remove(Subscriber& subscriber);
  // The same for just one of its clauses.
  void Add(Subscriber& subscriber, const Clause& clause);
  void Remove(const Clause& clause);
  bool empty() const { return root_ == nullptr; }

  // Calls `found` once for each clause that has the key, so perhaps twice for one subscriber.
  void Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const;

  // Each of those who select the key, once, in no set order. All must be of that type.
  template <typename Type>
  absl::InlinedVector<Type*, 4> FindAll(std::string_view key) const {
    absl::InlinedVector<Type*, 4> all;
    Find(key, [&all](Subscriber& found) { all.push_back(static_cast<Type*>(&found)); });
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  // Calls `found` for each clause whose range meets `range`, whatever its depth or glob.
  void FindOverlapping(const KeyRange& range, absl::FunctionRef<void(Subscriber&)> found) const;

 private:
  struct Node;

  std::unique_ptr<Node> root_;
};

}  // namespace watchkv::match
