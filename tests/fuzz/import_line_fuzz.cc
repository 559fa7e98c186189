// What `watchkv import` accepts must come back the same from a line as `watchkv export` writes it.
// Input: a line
// Needs: src/cli/import_line.cc fmt::fmt nlohmann_json::nlohmann_json
#include "base/text.h"
#include "cli/import_line.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

bool RunImportLine(std::string_view input) {
  const auto first = cli::ParseImportLine(input);
  if (!first.ok()) return false;
  WATCHKV_CHECK(!first->key.empty());
  const auto again = cli::ParseImportLine(JsonLine({{"key", first->key}, {"value", first->value}}));
  WATCHKV_CHECK(again.ok() && again->key == first->key && again->value == first->value);
  return true;
}

const Target kImportLineTarget("import_line", RunImportLine, [] {
  return Seeds{R"({"key":"/a\u2028","value":"\ud83d\ude00","revision":2,"lease":"1f"})",
               R"({"key_base64":"/w==","value_base64":"AA==","version":1.5,"lease":null})"};
});

}  // namespace
}  // namespace watchkv::fuzz
