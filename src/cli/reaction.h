// What `watch` and `observer run` both do with a change.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/signals.h"

namespace watchkv::cli {

// A line for a put or a delete.
std::string ChangeAsJson(const WatchEvent& change, bool with_values);
std::string ChangeAsText(const WatchEvent& change, bool with_values);

// Its methods fail with kCancelled on a stop signal, or when the output's reader has gone.
class Reaction {
 public:
  // With no `program`, it only prints.
  Reaction(const Context& context, const std::vector<std::string>& program, bool with_values,
           Signals signals)
      : context_(context), program_(program), with_values_(with_values), signals_(signals) {}

  // Flushes it at once. Safe from any thread.
  absl::Status Print(const std::string& line);

  // Prints the change, unless stdout is the program's alone.
  absl::Status Show(const WatchEvent& change);

  // Runs the program, if there is one. Its failure is reported, and returned.
  absl::Status RunProgram(const WatchEvent& change);

 private:
  const Context& context_;
  const std::vector<std::string>& program_;
  const bool with_values_;
  const Signals signals_;
  std::mutex printing_;
};

}  // namespace watchkv::cli
