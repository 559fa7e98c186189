#pragma once

#include <string>
#include <vector>

namespace watchkv::cli {

using TableRow = std::vector<std::string>;

// Lines up the columns. The rows are equally long, and their cells are escaped already.
std::string FormatTable(std::vector<TableRow> rows);

}  // namespace watchkv::cli
