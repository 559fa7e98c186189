#include "cli/outline.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>

#include "config/help.h"

namespace watchkv::cli {
namespace {

Outline OutlineAt(const CLI::App& app, const std::string& path) {
  const auto& formatter = dynamic_cast<const CLI::Formatter&>(*app.get_formatter());
  const std::string usage = formatter.make_usage(&app, path);
  Outline outline{
      .name = app.get_name(),
      .usage = std::string(absl::StripAsciiWhitespace(absl::StripPrefix(usage, "Usage:"))),
      .summary = app.get_description(),
      .examples = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    (option->nonpositional() ? outline.flags : outline.arguments)
        .push_back({option->get_name(),
                    option->get_expected_min() > 0 ? option->get_type_name() : "",
                    formatter.make_option_desc(option)});
  }
  if (path == "watchkv serve") {
    for (const config::FlagHelp& flag : config::DescribeFlags()) {
      outline.flags.push_back({flag.name, flag.placeholder, flag.about});
    }
  }
  for (const CLI::App* each : app.get_subcommands({})) {
    outline.subcommands.push_back(OutlineAt(*each, path + " " + each->get_name()));
  }
  return outline;
}

}  // namespace

Outline OutlineOf(const CLI::App& app) { return OutlineAt(app, app.get_name()); }

}  // namespace watchkv::cli
