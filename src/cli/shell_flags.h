#pragma once

#include "cli/options.h"

namespace watchkv::cli {

// completion and man.
void AddShellCommands(CLI::App& app, Invocation& to);

}  // namespace watchkv::cli
