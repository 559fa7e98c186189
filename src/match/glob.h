#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace watchkv::match {

// A pattern over slash-separated keys: "*" matches within a segment, a segment "**" matches zero
// or more segments, and a backslash makes the next byte literal.
//
// Matching never takes longer than the key's length times the pattern's.
class Glob {
 public:
  static constexpr std::size_t kMaxBytes = 1024;

  static Result<Glob> Parse(std::string_view pattern);

  bool Matches(std::string_view key) const;
  // The literal text between the stars. Every key that matches has these in order: it starts with
  // the first, and ends with the last. Any may be empty, and with no star there is one.
  std::vector<std::string> Pieces() const;
  std::string LiteralPrefix() const { return Pieces().front(); }

  bool operator==(const Glob&) const = default;

 private:
  // The literal pieces between a segment's stars: one piece means no star, and none means "**".
  using Segment = std::vector<std::string>;

  static bool SegmentMatches(std::span<const std::string> pieces, std::string_view text);

  std::vector<Segment> segments_;
};

}  // namespace watchkv::match
