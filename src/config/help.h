// What the program says of its server and of itself.
#pragma once

#include <string>
#include <vector>

namespace watchkv::config {

struct FlagHelp {
  std::string name;
  // Such as N, FILE or new|existing. Empty for a switch.
  std::string placeholder;
  std::string about;
};

// The flags that do something.
std::vector<FlagHelp> DescribeFlags();

// Lists every flag.
std::string Help();

// The release, and the formats that it writes.
std::string Version();

// The same, after the first line of `etcd --version`, which scripts read.
std::string VersionAsEtcd();

}  // namespace watchkv::config
