#include "config/value.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/log.h"
#include "net/url.h"

namespace watchkv::config {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

absl::Status Expected(std::string_view what, std::string_view text) {
  return absl::InvalidArgumentError(fmt::format("expected {}, got {}", what, Quoted(text)));
}

Result<Value> ParseBool(const std::string& text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "true" || word == "t" || word == "1") return Value(true);
  if (word == "false" || word == "f" || word == "0") return Value(false);
  return Expected("true or false", text);
}

// As in Go, 0x10 is sixteen, 010 is eight, and underscores may group the digits.
Result<Value> ParseNumber(const Type& type, const std::string& text) {
  const std::string bare = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", ""}});
  std::string_view digits = bare;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, its_base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (!digits.starts_with(prefix)) continue;
    digits.remove_prefix(2);
    base = its_base;
    break;
  }
  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  // Go's unsigned flags reach further, but only to say "no limit".
  const auto clamped = static_cast<std::int64_t>(std::min<std::uint64_t>(magnitude, kLargest));
  const std::int64_t number = negative ? -clamped : clamped;
  if (error == std::errc() && end == digits.end() && number >= type.least && number <= type.most) {
    return Value(number);
  }
  if (type.least < 0) return Expected("a whole number", text);
  if (type.most == kLargest) return Expected(fmt::format("a number from {} up", type.least), text);
  return Expected(fmt::format("a number from {} to {}", type.least, type.most), text);
}

Result<Value> ParseSize(const std::string& text) {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(end));
  if (unit.ends_with('b')) unit.pop_back();
  const bool binary = unit.size() == 2 && unit.ends_with('i');
  if (binary) unit.pop_back();
  constexpr std::array<std::string_view, 5> kUnits{"", "k", "m", "g", "t"};
  std::int64_t factor = 1;
  for (const std::string_view each : kUnits) {
    if (unit == each && error == std::errc() && count >= 0 && count <= kLargest / factor) {
      return Value(count * factor);
    }
    factor *= binary ? 1024 : 1000;
  }
  return Expected("a size such as 1000000, 64MiB or 2GB", text);
}

Result<Value> ParseDuration(const std::string& text) {
  absl::Duration duration;
  if (!absl::ParseDuration(absl::StrReplaceAll(text, {{"µs", "us"}, {"μs", "us"}}), &duration) ||
      duration < absl::ZeroDuration() || duration > absl::Nanoseconds(kLargest)) {
    return Expected("a duration such as 200ms, 5s or 1h30m", text);
  }
  return Value(absl::ToInt64Nanoseconds(duration));
}

Result<Value> ParseText(const Type& type, const std::string& text) {
  if (text.empty() || type.choices.empty() || std::ranges::count(type.choices, text) != 0) {
    return Value(text);
  }
  return Expected(fmt::format("one of {}", fmt::join(type.choices, ", ")), text);
}

List Split(const std::string& text) {
  List items;
  for (const absl::string_view piece : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    std::string item(absl::StripAsciiWhitespace(piece));
    if (std::ranges::count(items, item) == 0) items.push_back(std::move(item));
  }
  return items;
}

Result<Value> ParseUrls(const std::string& text) {
  List urls = Split(text);
  for (const std::string& url : urls) WATCHKV_RETURN_IF_ERROR(net::Url::Parse(url).status());
  return Value(std::move(urls));
}

Result<Value> ParseFeatureGates(const Type& type, const std::string& text) {
  List gates = Split(text);
  for (const std::string& gate : gates) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(gate, absl::MaxSplits('=', 1));
    if (parts.first.empty() || !ParseBool(parts.second).ok()) {
      return Expected("NAME=true or NAME=false", gate);
    }
    WATCHKV_RETURN_IF_ERROR(ParseText(type, parts.first).status());
  }
  return Value(std::move(gates));
}

}  // namespace

Result<Value> Parse(const Type& type, const std::string& text) {
  if (text.find('\0') != std::string::npos) return Expected("no NUL character", text);
  switch (type.kind) {
    case Type::kBool:
      return ParseBool(text);
    case Type::kNumber:
      return ParseNumber(type, text);
    case Type::kSize:
      return ParseSize(text);
    case Type::kDuration:
      return ParseDuration(text);
    case Type::kList:
      return Value(Split(text));
    case Type::kUrls:
      return ParseUrls(text);
    case Type::kFeatureGates:
      return ParseFeatureGates(type, text);
    case Type::kText:
    case Type::kAnything:
      break;
  }
  return ParseText(type, text);
}

}  // namespace watchkv::config
