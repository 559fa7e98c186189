// How tables and JSON lines show selectors.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "watchkv/selector.h"

namespace watchkv::cli {

// Such as "tree /a to depth 1, key /b". It is escaped.
std::string SelectorsAsText(const std::vector<Selector>& selectors);
// It refers to `selectors`.
std::vector<JsonObject> SelectorsAsJson(const std::vector<Selector>& selectors);

}  // namespace watchkv::cli
