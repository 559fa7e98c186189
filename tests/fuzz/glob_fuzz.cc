// Globs must agree with a plain matcher that tries every way.
// Input: pattern | newline | key
// Needs: match
#include <algorithm>
#include <functional>
#include <optional>

#include "match/glob.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

// Any other symbol is the byte itself.
constexpr int kStar = 256;
using Symbols = std::vector<int>;

// Nothing if a backslash escapes nothing.
std::optional<std::vector<Symbols>> SegmentsOf(std::string_view text, bool is_pattern) {
  std::vector<Symbols> segments(1);
  while (!text.empty()) {
    int symbol = TakeByte(text);
    if (is_pattern && symbol == '*') symbol = kStar;
    if (is_pattern && symbol == '\\') {
      if (text.empty()) return std::nullopt;
      symbol = TakeByte(text);
    }
    symbol == '/' ? void(segments.emplace_back()) : segments.back().push_back(symbol);
  }
  return segments;
}

// Whether `items` fit `pattern`, in which `any` stands for zero or more of them.
template <typename Item>
bool Fits(const std::vector<Item>& pattern, const std::vector<Item>& items, const Item& any,
          auto fits_one) {
  // Whether the pattern so far can have taken this many items.
  std::vector<char> taken(items.size() + 1);
  taken[0] = true;
  for (const Item& part : pattern) {
    std::vector<char> next(taken.size());
    for (std::size_t count = 0; count < next.size(); ++count) {
      next[count] = part == any ? taken[count] || (count > 0 && next[count - 1])
                                : count > 0 && taken[count - 1] && fits_one(part, items[count - 1]);
    }
    taken = std::move(next);
  }
  return taken.back();
}

bool RunGlob(std::string_view input) {
  const Symbols two_stars{kStar, kStar};
  const std::string_view text = TakeUntil(input, '\n');
  const auto pattern = SegmentsOf(text, /*is_pattern=*/true);
  const bool valid = !text.empty() && text.size() <= match::Glob::kMaxBytes && pattern &&
                     std::ranges::all_of(*pattern, [&](const Symbols& each) {
                       return each == two_stars || std::ranges::search(each, two_stars).empty();
                     });
  const Result<match::Glob> glob = match::Glob::Parse(text);
  WATCHKV_CHECK(glob.ok() == valid);
  if (!valid) return false;

  const bool matches = Fits(*pattern, *SegmentsOf(input, /*is_pattern=*/false), two_stars,
                            [](const Symbols& part, const Symbols& segment) {
                              return Fits(part, segment, kStar, std::equal_to());
                            });
  WATCHKV_CHECK(glob->Matches(input) == matches);
  WATCHKV_CHECK(!matches || input.starts_with(glob->LiteralPrefix()));
  return matches;
}

const Target kGlobTarget("glob", RunGlob, [] {
  return Seeds{"/a/**/b*c*d\n/a/x/y/b-c-d", "**/a/**/b\na/a/b/b", "/\\*\\\\/**\n/*\\"};
});

}  // namespace
}  // namespace watchkv::fuzz
