// The parsers of one short text. What each accepts must survive being printed and read again.
// Input: the text, which all of them get
// Needs: client http replication
#include <algorithm>

#include "api/token.h"
#include "base/text.h"
#include "client/endpoint.h"
#include "http/event_writer.h"
#include "net/grpc_framing.h"
#include "net/url.h"
#include "replication/segment.h"
#include "state/hold_token.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

bool IsThere(const auto& result) { return result.ok(); }
template <typename T>
bool IsThere(const std::optional<T>& value) {
  return value.has_value();
}

template <typename Parsed>
bool ReadsBack(const std::string& text) {
  const auto first = Parsed::Parse(text);
  if (!IsThere(first)) return false;
  const auto again = Parsed::Parse(first->ToString());
  WATCHKV_CHECK(IsThere(again) && again->ToString() == first->ToString());
  return true;
}

bool IsEndpoint(const std::string& text) {
  const Result<Endpoint> endpoint = ParseEndpoint(text, {});
  if (!endpoint.ok()) return false;
  const Result<Endpoint> again = ParseEndpoint(endpoint->url, {});
  WATCHKV_CHECK(again.ok() && again->target == endpoint->target);
  return true;
}

bool IsTimeout(std::string_view text) {
  const auto timeout = net::ParseTimeout(text);
  WATCHKV_CHECK(!timeout || timeout->count() >= 0);
  return timeout.has_value();
}

bool IsToken(std::string_view text) {
  WATCHKV_CHECK(!api::VerifyToken(text, "a secret that signed nothing"));
  return api::VerifyToken(text, "secret").has_value();
}

bool RunShortText(std::string_view input) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  WATCHKV_CHECK(std::ranges::none_of(Escape(input) + net::EncodeStatusMessage(input), is_control));
  const std::string text(input);
  const auto accepted = {ReadsBack<state::HoldToken>(text),
                         ReadsBack<http::EventId>(text),
                         ReadsBack<net::Url>(text),
                         ReadsBack<replication::SegmentName>(text),
                         IsEndpoint(text),
                         IsTimeout(input),
                         IsToken(input)};
  return std::ranges::count(accepted, true) > 0;
}

const Target kShortTextTarget("short_text", RunShortText, [] {
  return Seeds{state::HoldToken{0xab, {5, 1}}.ToString(),
               replication::SegmentName{1, 2}.ToString(),
               "ab.5.1.0.3.9",
               "ab.snapshot",
               "http://[::1]:2379",
               "https://127.0.0.1:1/",
               "unix:///run/a",
               "250m",
               api::SignToken({}, "secret")};
});

}  // namespace
}  // namespace watchkv::fuzz
