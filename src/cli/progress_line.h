#pragma once

#include <chrono>
#include <string>

#include "admin/progress.h"

namespace watchkv::cli {

// A long job's progress, as one line that is redrawn on standard error if that is a terminal.
// Anywhere else, only notes are written.
class ProgressLine final : public admin::Progress {
 public:
  // `wanted` is false when the job's own output would run through the line.
  explicit ProgressLine(bool wanted = true);
  ~ProgressLine() override { Erase(); }

  void Show(std::string_view step, Unit unit, std::uint64_t done, std::uint64_t total) override;
  void Note(std::string_view line) override;

 private:
  void Erase();

  const bool enabled_;
  // Empty while no line is drawn.
  std::string step_;
  std::chrono::steady_clock::time_point next_draw_;
};

// Such as "1 key" and "2 keys".
std::string Counted(std::int64_t count, std::string_view noun);
// Such as "1.5 MiB".
std::string Size(std::uint64_t bytes);

}  // namespace watchkv::cli
