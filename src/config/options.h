#pragma once

#include <string>
#include <vector>

#include "base/log_options.h"
#include "base/status.h"
#include "server/config.h"

namespace watchkv::config {

// How the server was started.
struct Launch {
  // Without the program's name, or `serve`.
  std::vector<std::string> arguments;
  // NAME=VALUE entries.
  std::vector<std::string> environment;
  // Whether the program was run under the name `etcd`.
  bool as_etcd = false;
};

struct Options {
  enum Action { kServe, kShowHelp, kShowVersion };

  Action action = kServe;
  server::Config server;
  LogOptions log;
  // To be logged once the log is set up, such as each flag that has no effect.
  std::vector<std::string> warnings;
};

// Reads a configuration file if one is named, and otherwise flags, then variables. An error is
// one line, and names the flag, variable or line at fault.
Result<Options> ReadOptions(const Launch& launch);

}  // namespace watchkv::config
