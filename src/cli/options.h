// Options that several subcommands have. For the few files that include CLI11.
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "cli/flags.h"

namespace watchkv::cli {

inline CLI::Option* AddDuration(CLI::App& app, const std::string& name,
                                std::chrono::milliseconds& target, const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    absl::Duration duration;
    if (!absl::ParseDuration(text, &duration) || duration < absl::Milliseconds(1) ||
        duration > absl::Hours(24 * 365)) {
      throw CLI::ValidationError(
          name,
          "expected a duration such as 200ms, 5s or 10m (hours are the largest unit), got " + text);
    }
    target = absl::ToChronoMilliseconds(duration);
  };
  return app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(absl::FromChrono(target)));
}

// CLI11's own integers read "010" as eight, and clamp what overflows.
template <typename Integer, typename Target>
CLI::Option* AddNumber(CLI::App& app, const std::string& name, Target& target, Integer least,
                       const std::string& help) {
  const auto parse = [name, least, &target](const std::string& text) {
    Integer number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least) {
      throw CLI::ValidationError(name,
                                 absl::StrCat("expected a number from ", least, " to ",
                                              std::numeric_limits<Integer>::max(), ", got ", text));
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("N");
}

inline void AddJsonFlag(CLI::App& app, Invocation& invocation) {
  app.add_flag("--json", invocation.json, "Print a JSON object per line");
}

inline void AddClientFlags(CLI::App& app, Invocation& invocation) {
  app.add_option("--endpoints", invocation.endpoints, "The servers, or set WATCHKV_ENDPOINTS")
      ->type_name("URL[,URL]")
      ->capture_default_str();
  AddDuration(app, "--timeout", invocation.timeout, "How long to wait for an answer");
  AddJsonFlag(app, invocation);
}

}  // namespace watchkv::cli
