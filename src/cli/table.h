#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace watchkv::cli {

using TableRow = std::vector<std::string>;

// Escaped, and a dash if it is empty.
std::string TextCell(std::string_view text);

// Lines up the columns. The rows are equally long, and their cells are escaped already.
std::string FormatTable(std::vector<TableRow> rows);

}  // namespace watchkv::cli
