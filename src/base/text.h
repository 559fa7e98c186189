// Makes users' bytes safe to show.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace watchkv {

// Writes control characters, backslashes and bytes that are not UTF-8 as C escapes.
std::string Escape(std::string_view bytes);

// The same, but newlines, tabs and backslashes stay as they are.
std::string EscapeLines(std::string_view bytes);

struct JsonField;
using JsonObject = std::vector<JsonField>;

struct JsonField {
  std::string_view name;
  std::variant<std::string_view, std::int64_t, bool, std::vector<JsonObject>,
               std::vector<std::string>>
      value;
};

// One object and a newline, with the fields in order. Bytes that are not UTF-8 go in NAME_base64.
std::string JsonLine(const JsonObject& fields);

}  // namespace watchkv
