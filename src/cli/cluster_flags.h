#pragma once

#include "cli/options.h"

namespace watchkv::cli {

// status, member and move-leader.
void AddClusterCommands(CLI::App& app, Invocation& invocation);

}  // namespace watchkv::cli
