#include "cli/table.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/text.h"

namespace watchkv::cli {
namespace {

// An escaped cell is UTF-8.
size_t CharactersIn(const std::string& cell) {
  return std::ranges::count_if(cell, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string TextCell(std::string_view text) { return text.empty() ? "-" : Escape(text); }

std::string FormatTable(std::vector<TableRow> rows) {
  for (size_t column = 0; column + 1 < rows.front().size(); ++column) {
    size_t width = 0;
    for (const TableRow& row : rows) width = std::max(width, CharactersIn(row[column]));
    for (TableRow& row : rows) row[column].append(width - CharactersIn(row[column]), ' ');
  }
  std::string table;
  for (const TableRow& row : rows) absl::StrAppend(&table, absl::StrJoin(row, "  "), "\n");
  return table;
}

}  // namespace watchkv::cli
