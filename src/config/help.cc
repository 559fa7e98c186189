#include "config/help.h"

#include <fmt/format.h>

#include <utility>

#include "backup/format.h"
#include "base/version.h"
#include "config/table.h"
#include "disk/data_folder.h"

namespace watchkv::config {
namespace {

constexpr char kIntroduction[] = R"(Run a server
Usage: watchkv serve [FLAGS]

The flags are etcd's. Each can also be a variable, such as ETCD_DATA_DIR for --data-dir.

)";

constexpr char kExamples[] = R"(
Examples:
  watchkv serve
  watchkv serve --data-dir /var/lib/watchkv --listen-client-urls http://127.0.0.1:12379
  watchkv serve --auto-compaction-retention 1h30m --log-format json
  watchkv serve --config-file /etc/watchkv/watchkv.yaml
)";

std::string Placeholder(const Flag& flag) {
  if (!flag.type.choices.empty()) return fmt::to_string(fmt::join(flag.type.choices, "|"));
  switch (flag.type.kind) {
    case Type::kBool:
      return "";
    case Type::kNumber:
      return "N";
    case Type::kSize:
      return "SIZE";
    case Type::kDuration:
      return "DURATION";
    case Type::kUrls:
      return "URL[,URL]";
    case Type::kList:
      return "ITEM[,ITEM]";
    default:
      if (flag.name.ends_with("-file")) return "FILE";
      return flag.name.ends_with("-dir") ? "DIR" : "TEXT";
  }
}

std::string About(const Flag& flag) {
  return fmt::format("{}{}{}", flag.about,
                     flag.usual.empty() ? "" : fmt::format(" (default: {})", flag.usual),
                     flag.old_name.empty() ? "" : "; also --" + flag.old_name);
}

std::string Described() {
  std::string text;
  for (const FlagHelp& flag : DescribeFlags()) {
    text += fmt::format("  {}{}\n      {}\n", flag.name,
                        flag.placeholder.empty() ? "[=false]" : " " + flag.placeholder, flag.about);
  }
  return text;
}

std::string Listed(Flag::Treatment treatment) {
  constexpr std::size_t kColumns = 100;
  std::string text;
  std::string line = " ";
  for (const Flag& flag : AllFlags()) {
    if (flag.treatment != treatment) continue;
    for (const std::string_view name : {flag.name, std::string_view(flag.old_name)}) {
      if (name.empty()) continue;
      const std::string word = fmt::format(" --{}", name);
      if (line.size() + word.size() > kColumns) text += std::exchange(line, " ") + '\n';
      line += word;
    }
  }
  return text + line + '\n';
}

}  // namespace

std::vector<FlagHelp> DescribeFlags() {
  std::vector<FlagHelp> flags;
  for (const Flag& flag : AllFlags()) {
    if (flag.treatment != Flag::kImplemented) continue;
    flags.push_back({fmt::format("--{}", flag.name), Placeholder(flag), About(flag)});
  }
  return flags;
}

std::string Help() {
  return fmt::format(
      "{}{}\nAccepted, and logged as having no effect:\n{}\n"
      "Refused unless left at etcd's default:\n{}{}",
      kIntroduction, Described(), Listed(Flag::kNoEffect), Listed(Flag::kRefused), kExamples);
}

std::string Version() {
  return fmt::format("watchkv {}\ndata format {}, backup format {}\n", kRelease,
                     disk::kFormatVersion, backup::kFormatVersion);
}

std::string VersionAsEtcd() { return fmt::format("etcd Version: {}\n{}", kEtcdVersion, Version()); }

}  // namespace watchkv::config
