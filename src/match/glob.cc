#include "match/glob.h"

#include <optional>
#include <utility>

namespace watchkv::match {

Result<Glob> Glob::Parse(std::string_view pattern) {
  if (pattern.empty()) return absl::InvalidArgumentError("the glob is empty");
  if (pattern.size() > kMaxBytes) {
    return absl::InvalidArgumentError("the glob is longer than " + std::to_string(kMaxBytes) +
                                      " bytes");
  }
  Glob glob;
  glob.segments_.push_back({""});
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool escaped = pattern[at] == '\\';
    if (escaped && ++at == pattern.size()) {
      return absl::InvalidArgumentError("the glob ends with a backslash that escapes nothing");
    }
    if (pattern[at] == '/') {
      glob.segments_.push_back({""});
    } else if (pattern[at] == '*' && !escaped) {
      glob.segments_.back().emplace_back();
    } else {
      glob.segments_.back().back().push_back(pattern[at]);
    }
  }
  for (Segment& pieces : glob.segments_) {
    if (pieces == Segment(3)) pieces.clear();
    for (std::size_t inner = 1; inner + 1 < pieces.size(); ++inner) {
      if (pieces[inner].empty()) {
        return absl::InvalidArgumentError("in a glob, ** must be a whole segment, as in /a/**/b");
      }
    }
  }
  return glob;
}

bool Glob::SegmentMatches(std::span<const std::string> pieces, std::string_view text) {
  if (pieces.size() == 1) return text == pieces.front();
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  for (const std::string& piece : pieces.subspan(1, pieces.size() - 2)) {
    const std::size_t found = text.find(piece);
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + piece.size());
  }
  return text.ends_with(pieces.back());
}

bool Glob::Matches(std::string_view key) const {
  const auto end_of_segment = [key](std::size_t start) {
    return std::min(key.find('/', start), key.size());
  };
  // Only the latest "**" ever needs to take more: it can absorb whatever an earlier one could.
  struct Retry {
    std::size_t next;
    std::size_t start;
  };
  std::optional<Retry> retry;
  std::size_t next = 0;
  for (std::size_t start = 0; start <= key.size();) {
    const std::size_t end = end_of_segment(start);
    if (next < segments_.size() && segments_[next].empty()) {
      retry = Retry{++next, start};
    } else if (next < segments_.size() &&
               SegmentMatches(segments_[next], key.substr(start, end - start))) {
      ++next;
      start = end + 1;
    } else if (retry) {
      next = retry->next;
      start = retry->start = end_of_segment(retry->start) + 1;
    } else {
      return false;
    }
  }
  while (next < segments_.size() && segments_[next].empty()) ++next;
  return next == segments_.size();
}

std::vector<std::string> Glob::Pieces() const {
  std::vector<std::string> all(1);
  // "/a/**" matches "/a", and "**/b" matches "b", so a slash is certain only between other
  // segments.
  bool after_segment = false;
  for (const Segment& pieces : segments_) {
    if (pieces.empty()) {
      all.emplace_back();
      continue;
    }
    if (std::exchange(after_segment, true)) all.back().push_back('/');
    all.back() += pieces.front();
    all.insert(all.end(), pieces.begin() + 1, pieces.end());
  }
  return all;
}

}  // namespace watchkv::match
