// The messages between members must come out the same however the bytes arrive.
// Input: how to cut | the bytes of a link
// Needs: net
#include "net/link_framing.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

// Gives the messages framed once more, and whether all were within the limit.
std::pair<std::string, bool> Relay(std::string_view bytes, unsigned char pattern) {
  constexpr std::size_t kLimit = 300;
  net::LinkDecoder decoder;
  std::string relayed;
  for (const auto& piece : Cut(bytes, pattern)) {
    for (std::string_view rest = ViewOf(piece); !rest.empty();) {
      const auto message = decoder.Next(rest, kLimit);
      if (!message.ok()) return {relayed, false};
      WATCHKV_CHECK(*message ? (*message)->size() <= kLimit : rest.empty());
      if (*message) net::AppendLinkMessage(relayed, **message);
    }
  }
  return {relayed, true};
}

bool RunLink(std::string_view input) {
  const unsigned char pattern = TakeByte(input);
  const auto whole = Relay(input, 0);
  WATCHKV_CHECK(input.starts_with(whole.first) && Relay(input, pattern) == whole);
  return whole.first == input;
}

const Target kLinkTarget("link_framing", RunLink, [] {
  std::string seed = "\3";
  for (const char* message : {"one", "", "three"}) net::AppendLinkMessage(seed, message);
  return Seeds{seed};
});

}  // namespace
}  // namespace watchkv::fuzz
