#include "match/selection.h"

#include <algorithm>

namespace watchkv::match {

std::string_view TreeRoot(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

void Selection::AddRange(const KeyRange& range) { clauses_.emplace_back(range); }

void Selection::AddTree(std::string_view path, std::uint32_t depth) {
  // Two ranges, because keys such as "/a-b" sort between "/a" and "/a/".
  const std::string root(TreeRoot(path));
  if (!root.empty()) AddRange(KeyRange::Single(root));
  if (depth > 0) clauses_.emplace_back(KeyRange::Prefix(root + '/'), depth);
}

void Selection::AddGlob(Glob glob) { clauses_.emplace_back(std::move(glob)); }

void Selection::Sort() {
  std::ranges::sort(clauses_, {}, &Clause::begin);
  for (std::uint32_t at = 0, furthest = 0; at < clauses_.size(); ++at) {
    if (clauses_[at].EndsAfter(clauses_[furthest])) furthest = at;
    clauses_[at].furthest_ = furthest;
  }
}

bool Selection::Contains(std::string_view key) const {
  const bool sorted = clauses_.size() > 1 && clauses_.front().furthest_ != Clause::kUnsorted;
  const auto* clause =
      sorted ? std::ranges::upper_bound(clauses_, key, {}, &Clause::begin) : clauses_.end();
  while (clause != clauses_.begin()) {
    --clause;
    if (clause->Contains(key)) return true;
    if (sorted && !clauses_[clause->furthest_].EndsAfter(key)) break;
  }
  return false;
}

std::vector<KeyRange> Selection::Cover() const {
  std::vector<KeyRange> ranges;
  for (const Clause& clause : clauses_) ranges.push_back(clause.range());
  return MergeRanges(std::move(ranges));
}

}  // namespace watchkv::match
