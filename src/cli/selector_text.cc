#include "cli/selector_text.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>

namespace watchkv::cli {
namespace {

const char* KindName(const Selector& selector) {
  constexpr std::array kNames{"key", "tree", "glob", "prefix", "range"};
  return kNames.at(static_cast<size_t>(selector.kind));
}

}  // namespace

std::string SelectorsAsText(const std::vector<Selector>& selectors) {
  return absl::StrJoin(selectors, ", ", [](std::string* text, const Selector& selector) {
    absl::StrAppend(text, KindName(selector), " ",
                    selector.key.empty() ? "\"\"" : Escape(selector.key));
    if (selector.depth) absl::StrAppend(text, " to depth ", *selector.depth);
    if (!selector.end.empty()) absl::StrAppend(text, " to ", Escape(selector.end));
  });
}

std::vector<JsonObject> SelectorsAsJson(const std::vector<Selector>& selectors) {
  std::vector<JsonObject> objects;
  for (const Selector& selector : selectors) {
    JsonObject& fields = objects.emplace_back(JsonObject{{KindName(selector), selector.key}});
    if (selector.depth) fields.push_back({"depth", std::int64_t{*selector.depth}});
    if (selector.kind == Selector::Kind::kRange) fields.push_back({"end", selector.end});
  }
  return objects;
}

}  // namespace watchkv::cli
