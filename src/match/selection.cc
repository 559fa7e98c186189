#include "match/selection.h"

#include <algorithm>

namespace watchkv::match {
namespace {

std::string_view BeginOf(const Clause& clause) { return clause.range.begin; }

}  // namespace

std::string_view TreeRoot(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

bool Clause::Admits(std::string_view key) const {
  if (glob) return glob->Matches(key);
  return depth == kAnyDepth || std::ranges::count(key.substr(range.begin.size()), '/') < depth;
}

void Selection::AddRange(KeyRange range) { clauses_.push_back({.range = std::move(range)}); }

void Selection::AddTree(std::string_view path, std::uint32_t depth) {
  // Two ranges, because keys such as "/a-b" sort between "/a" and "/a/".
  const std::string root(TreeRoot(path));
  if (!root.empty()) AddRange(KeyRange::Single(root));
  if (depth > 0) clauses_.push_back({.range = KeyRange::Prefix(root + '/'), .depth = depth});
}

void Selection::AddGlob(Glob glob) {
  KeyRange range = KeyRange::Prefix(glob.LiteralPrefix());
  clauses_.push_back({std::move(range), std::make_shared<const Glob>(std::move(glob))});
}

void Selection::Sort() {
  std::ranges::sort(clauses_, {}, BeginOf);
  for (std::uint32_t at = 0, furthest = 0; at < clauses_.size(); ++at) {
    if (clauses_[at].range.EndsAfter(clauses_[furthest].range)) furthest = at;
    clauses_[at].furthest = furthest;
  }
  sorted_ = true;
}

bool Selection::Contains(std::string_view key) const {
  const auto* clause =
      sorted_ ? std::ranges::upper_bound(clauses_, key, {}, BeginOf) : clauses_.end();
  while (clause != clauses_.begin()) {
    --clause;
    if (clause->range.Contains(key) && clause->Admits(key)) return true;
    if (sorted_ && !clauses_[clause->furthest].range.EndsAfter(key)) break;
  }
  return false;
}

std::vector<KeyRange> Selection::Cover() const {
  std::vector<KeyRange> ranges;
  for (const Clause& clause : clauses_) ranges.push_back(clause.range);
  return MergeRanges(std::move(ranges));
}

}  // namespace watchkv::match
