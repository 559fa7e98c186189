// The three places that a flag's value can come from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/table.h"

namespace watchkv::config {

struct Setting {
  // An error that begins with the origin.
  absl::Status Fault(std::string_view why) const;

  const Flag* flag;
  // As it would be written on the command line.
  std::string text;
  // For messages: the flag, the variable, or the key with its file and line.
  std::string origin;
};

// At most one for each implemented flag.
using Settings = std::vector<Setting>;

// Null if the flag is not set.
const Setting* Find(const Settings& settings, std::string_view name);

// Reads flags as Go does. The last of a repeated flag counts. Fails with kCancelled at --help.
Result<Settings> ReadArguments(const List& arguments);

// Reads the ETCD_ variables among `environment`'s NAME=VALUE entries. Empty ones count as unset.
Settings ReadEnvironment(const List& environment, List& warnings);

// Reads etcd's YAML configuration file.
Result<Settings> ReadFile(const std::string& path);

}  // namespace watchkv::config
