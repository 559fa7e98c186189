#include "bench/table.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <initializer_list>

namespace watchkv::bench {
namespace {

// Three significant digits, in the largest of `units` that keeps the number at one or more.
std::string Format(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= step && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}", value, decimals, *unit);
}

std::string FormatRate(double rate) { return Format(rate, 1000, {"/s", "k/s", "M/s"}); }

std::string FormatBytes(double bytes) {
  return Format(bytes, 1024, {" B", " KiB", " MiB", " GiB"});
}

std::string FormatRatio(double larger, double smaller) {
  return larger > 0 && smaller > 0 ? Format(larger / smaller, 1, {"x"}) : "-";
}

std::string FormatExtra(const Extra& extra) {
  if (extra.unit == Extra::kShare) return fmt::format("{:.0f}%", 100 * extra.value);
  if (extra.unit == Extra::kCount) return fmt::format("{:.0f}", extra.value);
  return extra.unit == Extra::kBytes ? FormatBytes(extra.value) : FormatSeconds(extra.value);
}

struct Column {
  enum Better { kMore, kLess, kNeither };

  const char* title;
  std::optional<double> Result::* figure;
  std::string (*format)(double);
  Better better;
};

constexpr Column kColumns[] = {
    {"throughput", &Result::per_second, FormatRate, Column::kMore},
    {"p50", &Result::p50, FormatSeconds, Column::kLess},
    {"p99", &Result::p99, FormatSeconds, Column::kLess},
    {"CPU/op", &Result::server_cpu_per_operation, FormatSeconds, Column::kLess},
    {"memory", &Result::memory_bytes, FormatBytes, Column::kLess},
    {"client/op", &Result::client_cpu_per_operation, FormatSeconds, Column::kNeither},
};

void PrintLine(std::string_view workload, std::string_view label,
               const std::function<std::string(const Column&)>& cell) {
  std::string line = fmt::format("{:<12}{:<8}", workload, label);
  for (const Column& column : kColumns) line += fmt::format("{:>10}", cell(column));
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

bool EndsWithRivals(const std::vector<Row>& rows) {
  return rows.size() >= 2 && rows.back().label != kSmallRow;
}

void PrintRatios(std::string_view label, const Result& better, const Result& worse) {
  PrintLine("", label, [&](const Column& column) -> std::string {
    if (column.better == Column::kNeither) return "";
    const double first = (better.*column.figure).value_or(0);
    const double second = (worse.*column.figure).value_or(0);
    return column.better == Column::kMore ? FormatRatio(first, second) : FormatRatio(second, first);
  });
}

void PrintExtra(std::size_t index, const std::vector<Row>& rows) {
  const Extra& first = rows[0].result.extras[index];
  fmt::print("{:12}{}:", "", first.label);
  if (index >= rows.back().result.extras.size()) return fmt::print(" {}\n", FormatExtra(first));
  const char* separator = "";
  for (const Row& row : rows) {
    fmt::print("{} {} {}", separator, row.label, FormatExtra(row.result.extras[index]));
    separator = ",";
  }
  if (EndsWithRivals(rows) && (first.unit == Extra::kSeconds || first.unit == Extra::kBytes)) {
    fmt::print(", ratio {}", FormatRatio(rows.back().result.extras[index].value,
                                         rows[rows.size() - 2].result.extras[index].value));
  }
  fmt::print("\n");
}

}  // namespace

std::string FormatSeconds(double seconds) {
  return Format(seconds * 1e9, 1000, {" ns", " µs", " ms", " s"});
}

void PrintHeading() {
  PrintLine("workload", "run", [](const Column& column) { return column.title; });
  std::fflush(stdout);
}

void PrintWorkload(std::string_view name, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  fmt::print("\n");
  for (const Row& row : rows) {
    PrintLine(&row == &rows[0] ? name : "", row.label, [&](const Column& column) {
      const auto& figure = row.result.*column.figure;
      return figure ? column.format(*figure) : "-";
    });
  }
  if (rows.size() >= 2 && rows[1].label == kSmallRow)
    PrintRatios("growth", rows[1].result, rows[0].result);
  if (EndsWithRivals(rows)) PrintRatios("ratio", rows[rows.size() - 2].result, rows.back().result);
  for (std::size_t i = 0; i < rows[0].result.extras.size(); ++i) PrintExtra(i, rows);
  std::fflush(stdout);
}

}  // namespace watchkv::bench
