#include <fmt/format.h>

#include <utility>

#include "api/context.h"
#include "config/options.h"
#include "config/table.h"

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
  watchkv serve --config-file /etc/watchkv.yaml
)";

std::string Placeholder(const Type& type) {
  if (!type.choices.empty()) return fmt::format(" {}", fmt::join(type.choices, "|"));
  switch (type.kind) {
    case Type::kBool:
      return "[=false]";
    case Type::kNumber:
      return " N";
    case Type::kSize:
      return " SIZE";
    case Type::kDuration:
      return " DURATION";
    case Type::kUrls:
      return " URL[,URL]";
    case Type::kList:
      return " ITEM[,ITEM]";
    default:
      return " TEXT";
  }
}

std::string Described() {
  std::string text;
  for (const Flag& flag : AllFlags()) {
    if (flag.treatment != Flag::kImplemented) continue;
    text += fmt::format("  --{}{}{}\n      {}{}\n", flag.name, Placeholder(flag.type),
                        flag.old_name.empty() ? "" : ", or --" + flag.old_name, flag.about,
                        flag.usual.empty() ? "" : fmt::format(" (default: {})", flag.usual));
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

std::string Help() {
  return fmt::format(
      "{}{}\nAccepted, and logged as having no effect:\n{}\n"
      "Refused unless left at etcd's default:\n{}{}",
      kIntroduction, Described(), Listed(Flag::kNoEffect), Listed(Flag::kRefused), kExamples);
}

std::string Version() {
  return fmt::format("etcd Version: {}\nwatchkv Version: {}\n", api::kEtcdVersion, WATCHKV_VERSION);
}

}  // namespace watchkv::config
