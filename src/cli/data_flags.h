#pragma once

#include "cli/options.h"

namespace watchkv::cli {

// export, import, snapshot and migrate.
void AddDataCommands(CLI::App& app, Invocation& invocation);

}  // namespace watchkv::cli
