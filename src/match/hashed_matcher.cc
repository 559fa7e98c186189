#include "match/hashed_matcher.h"

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>
#include <string>

namespace watchkv::match {
namespace {

// These bound the number of shapes, the cost of a probe, and the depth of the trie.
constexpr std::size_t kMaxPrefixBytes = 256;
constexpr std::size_t kMaxPieceBytes = 64;
constexpr std::size_t kMaxPieces = 8;

}  // namespace

std::size_t HashedMatcher::PlaceAfter(std::size_t place, Anchor anchor, std::string_view piece) {
  return absl::HashOf(place + static_cast<std::size_t>(anchor), piece);
}

HashedMatcher::Path HashedMatcher::PathOf(const Clause& clause) {
  Path path;
  const auto add = [&path](Anchor anchor, std::string_view piece) {
    const auto bytes = static_cast<std::uint16_t>(anchor == Anchor::kWhole ? 0 : piece.size());
    path.push_back({{anchor, bytes},
                    static_cast<unsigned char>(piece.empty() ? 0 : piece.back()),
                    PlaceAfter(path.empty() ? 0 : path.back().place, anchor, piece)});
  };
  if (!clause.glob()) {
    clause.single() ? add(Anchor::kWhole, clause.begin())
                    : add(Anchor::kStart, clause.stem().substr(0, kMaxPrefixBytes));
    return path;
  }
  const std::vector<std::string> pieces = clause.glob()->Pieces();
  add(Anchor::kStart, std::string_view(pieces.front()).substr(0, kMaxPrefixBytes));
  for (std::size_t at = 1; at < pieces.size() && path.size() < kMaxPieces; ++at) {
    std::string_view piece = pieces[at];
    piece.remove_prefix(piece.size() - std::min(piece.size(), kMaxPieceBytes));
    // A lone slash tells little, and would use up a step.
    if (piece.empty() || piece == "/") continue;
    add(at + 1 == pieces.size() ? Anchor::kEnd : Anchor::kAnywhere, piece);
  }
  return path;
}

void HashedMatcher::Add(Subscriber& subscriber) {
  for (const Clause& clause : subscriber.selection.clauses()) {
    const Path path = PathOf(clause);
    for (std::size_t at = 0; at < path.size(); ++at) {
      Fork& fork = at == 0 ? root_ : forks_[path[at - 1].place];
      const Shape shape = path[at].shape;
      auto branch = std::ranges::lower_bound(fork, shape, {}, &Branch::shape);
      if (branch == fork.end() || branch->shape != shape) branch = fork.insert(branch, {shape});
      ++branch->clauses;
      branch->last_bytes.set(path[at].last_byte);
    }
    const std::size_t place = path.back().place;
    if (!first_.emplace(place, &subscriber).second) others_[place].Add(subscriber, clause);
  }
}

void HashedMatcher::Remove(Subscriber& subscriber) {
  // In the order of Add, so of its clauses at one place, only the earliest can be in `first_`.
  for (const Clause& clause : subscriber.selection.clauses()) {
    const Path path = PathOf(clause);
    for (std::size_t at = 0; at < path.size(); ++at) {
      Fork& fork = at == 0 ? root_ : forks_.at(path[at - 1].place);
      const auto branch = std::ranges::lower_bound(fork, path[at].shape, {}, &Branch::shape);
      if (--branch->clauses == 0) fork.erase(branch);
      if (at > 0 && fork.empty()) forks_.erase(path[at - 1].place);
    }
    const std::size_t place = path.back().place;
    if (const auto first = first_.find(place);
        first != first_.end() && first->second == &subscriber) {
      first_.erase(first);
      continue;
    }
    const auto others = others_.find(place);
    others->second.Remove(clause);
    if (others->second.empty()) others_.erase(others);
  }
}

void HashedMatcher::Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const {
  Follow(root_, 0, key, key, found);
}

void HashedMatcher::Follow(const Fork& fork, std::size_t place, std::string_view key,
                           std::string_view rest,
                           absl::FunctionRef<void(Subscriber&)> found) const {
  // A piece's first occurrence leaves the most for those after it, so no other need be tried.
  absl::flat_hash_set<std::size_t, std::identity> reached;
  for (const Branch& branch : fork) {
    const Anchor anchor = branch.shape.anchor;
    const std::size_t bytes = anchor == Anchor::kWhole ? rest.size() : branch.shape.bytes;
    const std::size_t last = std::min(anchor == Anchor::kStart ? bytes : SIZE_MAX, rest.size());
    for (std::size_t end = anchor == Anchor::kEnd ? std::max(last, bytes) : bytes; end <= last;
         ++end) {
      if (bytes > 0 && !branch.last_bytes[static_cast<unsigned char>(rest[end - 1])]) continue;
      const std::size_t next = PlaceAfter(place, anchor, rest.substr(end - bytes, bytes));
      if (!reached.empty() && reached.contains(next)) continue;
      if (Reach(next, key, rest.substr(end), found) && end < last) reached.insert(next);
    }
  }
}

bool HashedMatcher::Reach(std::size_t place, std::string_view key, std::string_view rest,
                          absl::FunctionRef<void(Subscriber&)> found) const {
  const auto first = first_.find(place);
  if (first != first_.end() && first->second->selection.Contains(key)) found(*first->second);
  const auto others = others_.find(place);
  if (others != others_.end()) others->second.Find(key, found);
  const auto fork = forks_.find(place);
  if (fork != forks_.end()) Follow(fork->second, place, key, rest, found);
  return first != first_.end() || others != others_.end() || fork != forks_.end();
}

}  // namespace watchkv::match
