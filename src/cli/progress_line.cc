#include "cli/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/output.h"

namespace watchkv::cli {
namespace {

using Unit = admin::Progress::Unit;

constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
constexpr const char* kEraseLine = "\r\x1b[K";

std::string Amount(Unit unit, std::uint64_t amount) {
  if (unit == Unit::kBytes) return Size(amount);
  const char* noun = unit == Unit::kKeys ? "key" : unit == Unit::kLeases ? "lease" : "change";
  return Counted(static_cast<std::int64_t>(amount), noun);
}

}  // namespace

ProgressLine::ProgressLine(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) != 0) {}

void ProgressLine::Show(std::string_view step, Unit unit, std::uint64_t done, std::uint64_t total) {
  if (!enabled_) return;
  const auto now = std::chrono::steady_clock::now();
  if (step == step_ && now < next_draw_) return;
  step_ = step;
  next_draw_ = now + kRedrawInterval;
  const std::string line = total == 0
                               ? Amount(unit, done)
                               : fmt::format("{}% of {}", done * 100 / total, Amount(unit, total));
  std::fputs(fmt::format("{}{}: {}", kEraseLine, step, line).c_str(), stderr);
}

void ProgressLine::Note(std::string_view line) {
  Erase();
  Report(line);
}

void ProgressLine::Erase() {
  if (!step_.empty()) std::fputs(kEraseLine, stderr);
  step_.clear();
}

std::string Counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGT";
  for (; amount >= 1024 && prefixes.size() > 1; amount /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

}  // namespace watchkv::cli
