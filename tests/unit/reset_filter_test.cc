#include "net/reset_filter.h"

#include <gtest/gtest.h>

#include <string>

namespace watchkv::net {
namespace {

constexpr char kData = 0;
constexpr char kHeaders = 1;
constexpr char kReset = 3;
constexpr char kSkipped = '\xfa';

std::string Frame(char type, char stream, const std::string& payload = "1234") {
  return std::string{0, 0, static_cast<char>(payload.size()), type, 0, 0, 0, 0, stream} + payload;
}

std::string Conversation(char early_reset) {
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + Frame(early_reset, 1) + Frame(kHeaders, 3, "") +
         Frame(kData, 3, Frame(kReset, 9)) + Frame(kReset, 3) + Frame(early_reset, 5);
}

TEST(ResetFilter, ChangesOnlyResetsOfUnopenedStreamsHoweverTheBytesAreCut) {
  const std::string input = Conversation(kReset);
  for (std::size_t piece = 1; piece <= input.size(); ++piece) {
    ResetFilter filter;
    std::string output;
    for (std::size_t at = 0; at < input.size(); at += piece) {
      EXPECT_TRUE(filter.Pass(input.substr(at, piece), [&output](std::string_view bytes) {
        output += bytes;
        return true;
      }));
    }
    EXPECT_EQ(output, Conversation(kSkipped)) << "in pieces of " << piece;
  }
}

}  // namespace
}  // namespace watchkv::net
