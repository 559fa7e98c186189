#include "cli/table.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace watchkv::cli {

std::string FormatTable(std::vector<TableRow> rows) {
  for (size_t column = 0; column + 1 < rows.front().size(); ++column) {
    size_t width = 0;
    for (const TableRow& row : rows) width = std::max(width, row[column].size());
    for (TableRow& row : rows) row[column].resize(width, ' ');
  }
  std::string table;
  for (const TableRow& row : rows) absl::StrAppend(&table, absl::StrJoin(row, "  "), "\n");
  return table;
}

}  // namespace watchkv::cli
