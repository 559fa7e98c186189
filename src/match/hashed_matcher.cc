#include "match/hashed_matcher.h"

#include <absl/hash/hash.h>

namespace watchkv::match {

std::size_t HashedMatcher::Shape::HashOf(std::string_view key) const {
  if (prefix_bytes == kWholeKey) return absl::HashOf(key, kWholeKey);
  std::size_t hash = absl::HashOf(key.substr(0, prefix_bytes));
  if (suffix_bytes > 0) hash = absl::HashOf(hash, key.substr(key.size() - suffix_bytes));
  for (std::uint32_t wanted = segments; wanted != 0; wanted >>= 1) {
    const std::string_view segment = key.substr(0, key.find('/'));
    if ((wanted & 1) != 0) hash = absl::HashOf(hash, wanted, segment);
    key.remove_prefix(std::min(segment.size() + 1, key.size()));
  }
  return hash;
}

std::pair<HashedMatcher::Shape, std::size_t> HashedMatcher::PlaceOf(const Clause& clause) {
  Shape shape;
  shape.prefix_bytes =
      clause.single() ? Shape::kWholeKey : std::min(clause.stem().size(), Shape::kMaxAffixBytes);
  if (!clause.glob()) return {shape, shape.HashOf(clause.begin())};
  const Glob::Outline outline = clause.glob()->MakeOutline();
  shape.suffix_bytes = std::min(outline.suffix_bytes, Shape::kMaxAffixBytes);
  shape.segments = outline.literal_segments;
  return {shape, shape.HashOf(outline.example)};
}

void HashedMatcher::Add(Subscriber& subscriber) {
  for (const Clause& clause : subscriber.selection.clauses()) {
    const auto [shape, hash] = PlaceOf(clause);
    ++shapes_[shape];
    if (!first_.emplace(hash, &subscriber).second) others_[hash].Add(subscriber, clause);
  }
}

void HashedMatcher::Remove(Subscriber& subscriber) {
  // In the order of Add, so of its clauses with one hash, only the earliest can be in `first_`.
  for (const Clause& clause : subscriber.selection.clauses()) {
    const auto [shape, hash] = PlaceOf(clause);
    if (const auto count = shapes_.find(shape); --count->second == 0) shapes_.erase(count);
    if (const auto first = first_.find(hash);
        first != first_.end() && first->second == &subscriber) {
      first_.erase(first);
      continue;
    }
    const auto others = others_.find(hash);
    others->second.Remove(clause);
    if (others->second.empty()) others_.erase(others);
  }
}

void HashedMatcher::Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const {
  for (const auto& [shape, count] : shapes_) {
    if (shape.prefix_bytes != Shape::kWholeKey &&
        key.size() < std::max(shape.prefix_bytes, shape.suffix_bytes)) {
      continue;
    }
    const std::size_t hash = shape.HashOf(key);
    if (const auto first = first_.find(hash);
        first != first_.end() && first->second->selection.Contains(key)) {
      found(*first->second);
    }
    if (const auto others = others_.find(hash); others != others_.end()) {
      others->second.Find(key, found);
    }
  }
}

}  // namespace watchkv::match
