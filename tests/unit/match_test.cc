#include <gtest/gtest.h>

#include <list>
#include <set>

#include "dice.h"
#include "match/hashed_matcher.h"

namespace watchkv::match {
namespace {

using Segments = std::span<const std::string>;

std::vector<std::string> Split(std::string_view text) {
  std::vector<std::string> segments(1);
  for (const char letter : text) {
    letter == '/' ? void(segments.emplace_back()) : segments.back().push_back(letter);
  }
  return segments;
}

// The definition, with no care for speed.
bool SegmentMatches(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == '*' && SegmentMatches(pattern.substr(1), text)) return true;
  if (text.empty()) return false;
  if (pattern[0] == '*') return SegmentMatches(pattern, text.substr(1));
  return pattern[0] == text[0] && SegmentMatches(pattern.substr(1), text.substr(1));
}

bool PathMatches(Segments pattern, Segments key) {
  if (pattern.empty()) return key.empty();
  if (pattern[0] == "**") {
    return PathMatches(pattern.subspan(1), key) ||
           (!key.empty() && PathMatches(pattern, key.subspan(1)));
  }
  return !key.empty() && SegmentMatches(pattern[0], key[0]) &&
         PathMatches(pattern.subspan(1), key.subspan(1));
}

TEST(Glob, AgreesWithItsDefinition) {
  Dice dice(1);
  int matches = 0;
  for (int round = 0; round < 200'000; ++round) {
    const std::string pattern = dice.Text("ab//***", 1, 9);
    const std::string key = dice.Text("ab/", 1, 8);
    const Result<Glob> glob = Glob::Parse(pattern);
    if (!glob.ok()) continue;
    const bool expected = PathMatches(Split(pattern), Split(key));
    ASSERT_EQ(glob->Matches(key), expected) << pattern << " on " << key;
    if (!expected) continue;
    ASSERT_TRUE(key.starts_with(glob->LiteralPrefix())) << pattern << " on " << key;
    std::string starred;
    for (const std::string& piece : glob->Pieces()) starred += piece + '*';
    starred.pop_back();
    ASSERT_TRUE(SegmentMatches(starred, key)) << pattern << " on " << key;
    ++matches;
  }
  EXPECT_GT(matches, 5'000);
}

TEST(Glob, EscapesAndRefusals) {
  EXPECT_TRUE(Glob::Parse(R"(/a\*\\)")->Matches(R"(/a*\)"));
  EXPECT_FALSE(Glob::Parse(R"(/a\*)")->Matches("/ab"));
  EXPECT_FALSE(Glob::Parse(R"(/\*\*)")->Matches("/a/b"));
  for (const char* bad : {"", "/a\\", "/a**", "/**b", "/***"}) EXPECT_FALSE(Glob::Parse(bad).ok());
  EXPECT_FALSE(Glob::Parse(std::string(Glob::kMaxBytes + 1, 'a')).ok());
}

TEST(Glob, FinishesOnPatternsThatDefeatBacktracking) {
  std::string stars;
  std::string folders;
  std::string deep;
  for (int i = 0; i < 100; ++i) {
    stars += "a*";
    folders += "**/a/";
    deep += "a/a/a/a/";
  }
  EXPECT_FALSE(Glob::Parse(stars + "b")->Matches(std::string(10'000, 'a')));
  EXPECT_FALSE(Glob::Parse(folders + "b")->Matches(deep));
}

TEST(Selection, TreeStopsAtSegmentsAndDepth) {
  Selection tree;
  tree.AddTree("/a/", 1);
  for (const char* key : {"/a", "/a/", "/a/b"}) EXPECT_TRUE(tree.Contains(key)) << key;
  for (const char* key : {"/ab", "/a-b", "/a0", "/a/b/", "/a/b/c", "/"}) {
    EXPECT_FALSE(tree.Contains(key)) << key;
  }
}

// With neighbours, and the two ends of the alphabet.
constexpr std::string_view kLetters("ab/\0\xff", 5);

TEST(Clause, AgreesWithItsRange) {
  Dice dice(3);
  const auto text = [&] { return dice.Text(kLetters, 0, 3); };
  for (int round = 0; round < 100'000; ++round) {
    const KeyRange range{text(), text()};
    const KeyRange other{text(), text()};
    const std::string key = text();
    const Clause clause(range);
    ASSERT_EQ(clause.range().begin, range.begin);
    ASSERT_EQ(clause.range().end, range.end);
    ASSERT_EQ(clause.single(), range.single());
    ASSERT_EQ(clause.Contains(key), range.Contains(key));
    ASSERT_EQ(clause.EndsAfter(Clause(other)), range.EndsAfter(other));
    ASSERT_EQ(clause == Clause(other), range.begin == other.begin && range.end == other.end);
    ASSERT_TRUE(!range.Contains(key) || key.starts_with(clause.stem()));
  }
}

Selection RandomSelection(Dice& dice, const std::string& root) {
  const auto text = [&] { return root + dice.Text(kLetters, 1, 3); };
  Selection selection;
  do {
    if (dice.OneIn(4)) {
      selection.AddTree(text(), dice.OneIn(2) ? dice.Below(3) : Clause::kAnyDepth);
    } else if (dice.OneIn(3)) {
      const Result<Glob> glob = Glob::Parse(root + dice.Text("ab//***", 1, 7));
      if (glob.ok()) selection.AddGlob(*glob);
    } else if (dice.OneIn(3)) {
      selection.AddRange(KeyRange::Single(text()));
    } else {
      selection.AddRange(dice.OneIn(2) ? KeyRange::Prefix(text()) : KeyRange{text(), text()});
    }
  } while (!dice.OneIn(3));
  if (dice.OneIn(2)) selection.Sort();
  return selection;
}

template <typename AnyMatcher>
void CheckFindsExactlyThoseWhoSelectTheKey(const std::string& root) {
  Dice dice(2);
  AnyMatcher matcher;
  std::list<Subscriber> subscribers;
  for (int round = 0; round < 5'000; ++round) {
    if (dice.Below(400) < static_cast<int>(subscribers.size())) {
      const auto leaving = std::next(subscribers.begin(), dice.Below(subscribers.size()));
      matcher.Remove(*leaving);
      subscribers.erase(leaving);
    } else if (!subscribers.empty() && dice.OneIn(2)) {
      matcher.Add(subscribers.emplace_back(subscribers.back()));
    } else {
      matcher.Add(subscribers.emplace_back(Subscriber{RandomSelection(dice, root)}));
    }
    const std::string key = root + dice.Text(dice.OneIn(2) ? kLetters : "ab/", 1, 6);
    std::set<const Subscriber*> found;
    matcher.Find(key, [&](const Subscriber& subscriber) { found.insert(&subscriber); });
    std::set<const Subscriber*> expected;
    for (const Subscriber& subscriber : subscribers) {
      if (!subscriber.selection.Contains(key)) continue;
      expected.insert(&subscriber);
      const auto has_key = [&](const KeyRange& range) { return range.Contains(key); };
      ASSERT_EQ(std::ranges::count_if(subscriber.selection.Cover(), has_key), 1);
    }
    ASSERT_EQ(found, expected) << "round " << round;
  }
  for (Subscriber& subscriber : subscribers) matcher.Remove(subscriber);
  EXPECT_TRUE(matcher.empty());
}

TEST(Matcher, FindsExactlyThoseWhoSelectTheKey) {
  CheckFindsExactlyThoseWhoSelectTheKey<Matcher>("");
}

TEST(HashedMatcher, FindsExactlyThoseWhoSelectTheKey) {
  CheckFindsExactlyThoseWhoSelectTheKey<HashedMatcher>("");
  // Around the most of a prefix that is hashed.
  CheckFindsExactlyThoseWhoSelectTheKey<HashedMatcher>(std::string(254, 'r'));
}

TEST(HashedMatcher, FindsGlobsWithMoreAndLongerPiecesThanAreHashed) {
  std::string many;
  for (char letter = 'a'; letter <= 'z'; ++letter) many += {'*', letter};
  const std::string tail(100, 't');
  std::list<Subscriber> subscribers;
  HashedMatcher matcher;
  for (const std::string& pattern : {many + "1", many + "2", "*1" + tail + "*", "*2" + tail}) {
    subscribers.emplace_back().selection.AddGlob(*Glob::Parse(pattern));
    matcher.Add(subscribers.back());
  }
  const std::string alphabet = "abcdefghijklmnopqrstuvwxyz";
  auto expected = subscribers.begin();
  const std::vector<std::string> keys{alphabet + "1", alphabet + "2", "1" + tail + tail,
                                      "22" + tail};
  for (const std::string& key : keys) {
    std::vector<const Subscriber*> found;
    matcher.Find(key, [&](const Subscriber& subscriber) { found.push_back(&subscriber); });
    EXPECT_EQ(found, std::vector<const Subscriber*>{&*expected++}) << key;
  }
}

}  // namespace
}  // namespace watchkv::match
