#include "base/text.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>

namespace watchkv {
namespace {

namespace utf = boost::locale::utf;
using Json = nlohmann::ordered_json;

struct Character {
  std::string_view bytes;
  utf::code_point code = utf::illegal;
};

// Takes the first character off `text`, or one byte if it is not UTF-8.
Character Take(std::string_view& text) {
  const auto* end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  const Character first = utf::is_valid_codepoint(code) ? Character{{text.begin(), end}, code}
                                                        : Character{text.substr(0, 1)};
  text.remove_prefix(first.bytes.size());
  return first;
}

// Takes what needs no escape in any form off the start of `text`. Most text is all of that kind.
std::string_view TakePlain(std::string_view& text) {
  static constexpr auto kPlain = [] {
    std::array<bool, 256> plain{};
    for (char byte = ' '; byte <= '~'; ++byte) plain[byte] = byte != '"' && byte != '\\';
    return plain;
  }();
  const std::string_view plain(
      text.begin(), std::ranges::find_if(text, [](unsigned char byte) { return !kPlain[byte]; }));
  text.remove_prefix(plain.size());
  return plain;
}

bool IsIllegal(utf::code_point code) { return code == utf::illegal; }

bool IsControl(utf::code_point code) {
  // The last two ranges break lines, or reorder the text around them.
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool AnyCharacter(std::string_view text, bool (*test)(utf::code_point)) {
  for (TakePlain(text); !text.empty(); TakePlain(text)) {
    if (test(Take(text).code)) return true;
  }
  return false;
}

std::string EscapeExcept(std::string_view kept, std::string_view text) {
  std::string escaped(TakePlain(text));
  for (; !text.empty(); escaped += TakePlain(text)) {
    const auto [bytes, code] = Take(text);
    if ((IsIllegal(code) || IsControl(code) || code == '\\') && kept.find(bytes) == kept.npos) {
      escaped += absl::CHexEscape({bytes.data(), bytes.size()});
    } else {
      escaped += bytes;
    }
  }
  return escaped;
}

Json ToJson(const JsonObject& fields);

Json ToJson(const std::vector<JsonObject>& objects) {
  Json array = Json::array();
  for (const JsonObject& object : objects) array.push_back(ToJson(object));
  return array;
}

// These have no name of their own to mark as base64.
Json ToJson(const std::vector<std::string>& texts) {
  Json array = Json::array();
  for (const std::string& text : texts) {
    array.push_back(AnyCharacter(text, IsIllegal) ? Escape(text) : text);
  }
  return array;
}

Json ToJson(const auto& scalar) { return scalar; }

Json ToJson(const JsonObject& fields) {
  Json object;
  for (const JsonField& field : fields) {
    const std::string name(field.name);
    const auto* bytes = std::get_if<std::string_view>(&field.value);
    if (bytes != nullptr && AnyCharacter(*bytes, IsIllegal)) {
      object[name + "_base64"] = absl::Base64Escape({bytes->data(), bytes->size()});
    } else {
      object[name] = std::visit([](const auto& value) { return ToJson(value); }, field.value);
    }
  }
  return object;
}

}  // namespace

std::string Escape(std::string_view bytes) { return EscapeExcept("", bytes); }

std::string EscapeLines(std::string_view bytes) { return EscapeExcept("\n\t\\", bytes); }

std::string JsonLine(const JsonObject& fields) {
  const Json object = ToJson(fields);
  std::string line = object.dump();
  // JSON lets some control characters through; the other lines keep their letters readable.
  if (AnyCharacter(line, IsControl)) line = object.dump(-1, ' ', /*ensure_ascii=*/true);
  return line + '\n';
}

}  // namespace watchkv
