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

  // What else, beside the literal prefix, is the same in every key that matches.
  struct Outline {
    // One such key.
    std::string example;
    std::size_t suffix_bytes = 0;
    // A bit for each of the first segments that is literal, and between a "*" and any "**".
    std::uint32_t literal_segments = 0;
  };

  static Result<Glob> Parse(std::string_view pattern);

  bool Matches(std::string_view key) const;
  // Every key that matches starts with this.
  std::string LiteralPrefix() const;
  Outline MakeOutline() const;

  bool operator==(const Glob&) const = default;

 private:
  // The literal pieces between a segment's stars: one piece means no star, and none means "**".
  using Segment = std::vector<std::string>;

  static bool SegmentMatches(std::span<const std::string> pieces, std::string_view text);

  std::vector<Segment> segments_;
};

}  // namespace watchkv::match
