#include "net/grpc_framing.h"

#include <gtest/gtest.h>

#include "dice.h"

namespace watchkv::net {
namespace {

using namespace std::chrono_literals;

TEST(GrpcFraming, MessagesSurviveAnyCutting) {
  Dice dice(1);
  MessageQueue queue;
  std::vector<std::string> sent;
  std::vector<std::string> received;
  std::string wire;
  std::string scratch;
  while (sent.size() < 2'000 || queue.bytes() > 0) {
    if (sent.size() < 2'000 && dice.OneIn(2)) queue.Push(sent.emplace_back(dice.Text("ab", 0, 20)));
    queue.MoveTo(wire, std::min<std::size_t>(queue.bytes(), dice.Below(16)));
    std::string_view rest = wire;
    while (const auto message = TakeMessage(rest, false, 2 << 20, scratch).value()) {
      received.emplace_back(*message);
    }
    wire = std::string(rest);
  }
  EXPECT_EQ(received, sent);
}

TEST(GrpcFraming, AnOversizeMessageIsRefusedFromItsPrefix) {
  std::string_view prefix("\0\x7f\0\0\0", 5);
  std::string scratch;
  EXPECT_EQ(TakeMessage(prefix, false, 2 << 20, scratch).status().code(),
            absl::StatusCode::kResourceExhausted);
}

TEST(GrpcFraming, Timeouts) {
  EXPECT_EQ(ParseTimeout("250m"), 250ms);
  EXPECT_EQ(ParseTimeout("2M"), 2min);
  EXPECT_GT(ParseTimeout("99999999H"), 24h);
  for (const char* bad : {"", "S", "5", "5s", "-5S", "1 S", "123456789S"}) {
    EXPECT_EQ(ParseTimeout(bad), std::nullopt) << bad;
  }
}

TEST(GrpcFraming, AStatusMessageStaysOneHeaderValue) {
  EXPECT_EQ(EncodeStatusMessage("5%\r\n\xc3\xa9"), "5%25%0D%0A%C3%A9");
}

}  // namespace
}  // namespace watchkv::net
