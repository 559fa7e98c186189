// The filter must change nothing but the type of a reset for a stream that was never opened.
// Input: how to cut | HTTP/2 frames
// Needs: net
#include <algorithm>
#include <cstdint>

#include "net/reset_filter.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

constexpr std::size_t kHttp2HeaderBytes = 9;
constexpr char kHeadersType = 1;
constexpr char kResetType = 3;

std::uint32_t BigEndian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

// The definition, for bytes that are all there.
std::string FilterAtOnce(std::string frames) {
  std::uint32_t last_opened = 0;
  std::size_t at = 0;
  while (at + kHttp2HeaderBytes <= frames.size()) {
    const std::uint32_t stream = BigEndian(frames.substr(at + 5, 4)) & INT32_MAX;
    char& type = frames[at + 3];
    if (type == kHeadersType) last_opened = std::max(last_opened, stream);
    if (type == kResetType && stream > last_opened) type = '\xfa';
    at += kHttp2HeaderBytes + BigEndian(frames.substr(at, 3));
  }
  return frames.substr(0, at);
}

bool RunResetFilter(std::string_view input) {
  const std::string preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
  const unsigned char pattern = TakeByte(input);
  const std::string sent = preface + std::string(input);
  net::ResetFilter filter;
  std::string passed;
  for (const auto& piece : Cut(sent, pattern)) {
    WATCHKV_CHECK(filter.Pass(ViewOf(piece), [&](std::string_view bytes) {
      passed += bytes;
      return true;
    }));
  }
  WATCHKV_CHECK(passed == preface + FilterAtOnce(std::string(input)));
  return passed.size() == sent.size();
}

const Target kResetFilterTarget("reset_filter", RunResetFilter, [] {
  const auto frame = [](char type, char stream) {
    return std::string{0, 0, 4, type, 0, 0, 0, 0, stream} + "body";
  };
  return Seeds{"\5" + frame(kHeadersType, 1) + frame(kResetType, 1) + frame(kResetType, 3)};
});

}  // namespace
}  // namespace watchkv::fuzz
