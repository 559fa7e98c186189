// Runs every fuzz target without a fuzzer, so that none falls behind the code that it tests.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "target.h"

namespace watchkv::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeeds) {
  ASSERT_FALSE(Target::All().empty());
  for (const Target* target : Target::All()) {
    const Seeds seeds = target->seeds();
    EXPECT_FALSE(seeds.empty()) << target->name;
    for (const std::string& seed : seeds) {
      EXPECT_TRUE(target->run(seed)) << target->name << ": " << testing::PrintToString(seed);
    }
  }
}

// In these two, a target that finds a fault ends the program.

TEST(FuzzTargets, SurviveSeedsThatAreCutShortOrChanged) {
  for (const Target* target : Target::All()) {
    int refused = 0;
    for (const std::string& seed : target->seeds()) {
      for (std::size_t at = 0; at < seed.size(); ++at) {
        std::string changed = seed;
        changed[at] = static_cast<char>(~changed[at]);
        refused += !target->run(changed) + !target->run(seed.substr(0, at));
      }
    }
    EXPECT_GT(refused, 0) << target->name;
  }
}

TEST(FuzzTargets, SurviveWhatOnceBrokeThem) {
  for (const auto& file : std::filesystem::directory_iterator(WATCHKV_FUZZ_FINDINGS)) {
    const std::string name = file.path().filename();
    const auto target =
        std::ranges::find(Target::All(), name.substr(0, name.find('-')), &Target::name);
    ASSERT_NE(target, Target::All().end()) << name << " does not begin with a target's name";
    (*target)->run((std::ostringstream() << std::ifstream(file.path()).rdbuf()).str());
  }
}

}  // namespace
}  // namespace watchkv::fuzz
