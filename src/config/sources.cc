#include "config/sources.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"

namespace watchkv::config {
namespace {

constexpr std::string_view kVariablePrefix = "ETCD_";

absl::Status Stray(const std::string& word, const Settings& before) {
  const bool after_bool = !before.empty() && before.back().flag->type.kind == Type::kBool;
  return absl::InvalidArgumentError(fmt::format(
      "{} is not a flag{}", Quoted(word),
      after_bool ? fmt::format("; write {}=true or =false", before.back().origin) : ""));
}

}  // namespace

absl::Status Setting::Fault(std::string_view why) const {
  return absl::InvalidArgumentError(fmt::format("{}: {}", origin, why));
}

const Setting* Find(const Settings& settings, std::string_view name) {
  const auto found =
      std::ranges::find(settings, name, [](const Setting& each) { return each.flag->name; });
  return found == settings.end() ? nullptr : &*found;
}

Result<Settings> ReadArguments(const List& arguments) {
  Settings settings;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--") {
      if (++word == arguments.end()) break;
      return Stray(*word, {});
    }
    if (word->size() < 2 || !word->starts_with('-')) return Stray(*word, settings);
    const std::size_t equals = word->find('=');
    const std::string spelled = word->substr(0, equals);
    const std::string name = spelled.substr(spelled.starts_with("--") ? 2 : 1);
    if (name == "h" || name == "help") return absl::CancelledError();
    Setting setting{FindFlag(name), "true", "--" + name};
    if (setting.flag == nullptr) {
      return absl::InvalidArgumentError("unknown flag " + Quoted(spelled));
    }
    const Type::Kind kind = setting.flag->type.kind;
    if (equals != std::string::npos) {
      setting.text = word->substr(equals + 1);
    } else if (kind != Type::kBool && kind != Type::kAnything) {
      if (++word == arguments.end()) return setting.Fault("needs a value");
      setting.text = *word;
    }
    std::erase_if(settings, [&](const Setting& each) { return each.flag == setting.flag; });
    settings.push_back(std::move(setting));
  }
  return settings;
}

Settings ReadEnvironment(const List& environment, List& warnings) {
  Settings settings;
  for (const std::string& entry : environment) {
    const auto [variable, text] =
        std::pair<std::string, std::string>(absl::StrSplit(entry, absl::MaxSplits('=', 1)));
    if (!variable.starts_with(kVariablePrefix) || text.empty()) continue;
    const std::string tail = variable.substr(kVariablePrefix.size());
    const Flag* flag = FindFlag(absl::StrReplaceAll(absl::AsciiStrToLower(tail), {{"_", "-"}}));
    // No error, since Kubernetes sets ETCD_PORT for a service named etcd, and images ETCD_VERSION.
    if (flag == nullptr || flag->name == "version" || tail != absl::AsciiStrToUpper(tail)) {
      warnings.push_back(fmt::format("the variable {} is not a setting", Quoted(variable)));
    } else if (const Setting* other = Find(settings, flag->name)) {
      warnings.push_back(fmt::format("{} is ignored, since {} is set", variable, other->origin));
    } else {
      settings.push_back({flag, text, variable});
    }
  }
  return settings;
}

}  // namespace watchkv::config
