// The commands and their flags as plain data, for completion and the man page.
#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace watchkv::cli {

struct Outline {
  struct Parameter {
    bool operator==(const Parameter&) const = default;

    // Such as --tree or KEY.
    std::string name;
    // Such as N, FILE, DIR or new|existing. Empty for a switch.
    std::string placeholder;
    std::string about;
  };

  std::string name;
  std::string usage;
  std::string summary;
  // What ends its --help.
  std::string examples;
  std::vector<Parameter> arguments;
  std::vector<Parameter> flags;
  std::vector<Outline> subcommands;
};

// Reads what `app` was told to parse, and the server's table of flags.
Outline OutlineOf(const CLI::App& app);

}  // namespace watchkv::cli
