#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "state/rights.h"

namespace watchkv::state {

// One who asks about watchers or sessions, and what of those they may be told. It keeps its
// policy, so it can go from thread to thread.
class Viewer {
 public:
  static constexpr int kShownSelectors = 8;
  static constexpr std::size_t kShownKeyBytes = 256;

  // With a `key`, only those that select it are of interest.
  Viewer(const Machine& machine, std::shared_ptr<const Policy> policy, std::uint64_t user,
         std::string key)
      : policy_(std::move(policy)),
        rights_(Rights::OfId(machine, *policy_, user)),
        key_(std::move(key)) {}

  bool Sees(const match::Selection& selection) const;
  // Whether they may know who and where that user is.
  bool Knows(std::uint64_t user) const;
  // Empty unless they may know.
  std::string NameOf(std::uint64_t user) const;

  // Fills in the `selectors` and `abridged` of a row, which so has a bounded size.
  template <typename Row>
  static void Abridge(const Rights::Selectors& selectors, Row& row) {
    bool abridged = selectors.size() > kShownSelectors;
    for (int i = 0; i < std::min(selectors.size(), kShownSelectors); ++i) {
      abridged |= CutShort(*row.add_selectors() = selectors[i]);
    }
    row.set_abridged(abridged);
  }

 private:
  // Returns whether it had to.
  static bool CutShort(v1::Selector& selector);

  std::shared_ptr<const Policy> policy_;
  Rights rights_;
  std::string key_;
};

}  // namespace watchkv::state
