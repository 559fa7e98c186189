#include "config/options.h"

#include <fmt/format.h>

#include <map>

#include "config/reconcile.h"
#include "config/sources.h"

namespace watchkv::config {
namespace {

Result<Value> ValueOf(const Setting& setting) {
  Result<Value> value = Parse(setting.flag->type, setting.text);
  if (!value.ok()) return setting.Fault(std::string(value.status().message()));
  return value;
}

Result<Settings> Gather(Settings flags, const List& environment, List& warnings) {
  for (Setting& variable : ReadEnvironment(environment, warnings)) {
    const Setting* flag = Find(flags, variable.flag->name);
    if (flag != nullptr) {
      warnings.push_back(
          fmt::format("{} is ignored, since {} is set", variable.origin, flag->origin));
    } else {
      flags.push_back(std::move(variable));
    }
  }
  const Setting* file = Find(flags, "config-file");
  if (file == nullptr || file->text.empty()) return flags;
  for (const Setting& other : flags) {
    if (&other == file) continue;
    warnings.push_back(fmt::format("{} is ignored, since {} is set", other.origin, file->origin));
  }
  return ReadFile(file->text);
}

// Names them all at once, and shows no values, since some are secrets.
absl::Status CheckRefused(const Settings& settings) {
  std::map<std::string_view, List> origins_by_reason;
  for (const Setting& setting : settings) {
    const Flag& flag = *setting.flag;
    if (flag.treatment != Flag::kRefused || setting.text.empty()) continue;
    WATCHKV_ASSIGN_OR_RETURN(const Value value, ValueOf(setting));
    if (value == *Parse(flag.type, std::string(flag.usual))) continue;
    origins_by_reason[flag.about].push_back(setting.origin);
  }
  if (origins_by_reason.empty()) return absl::OkStatus();
  List refusals;
  for (const auto& [reason, origins] : origins_by_reason) {
    refusals.push_back(fmt::format("refusing {}: {}", fmt::join(origins, ", "), reason));
  }
  return absl::InvalidArgumentError(fmt::format("{}", fmt::join(refusals, "; ")));
}

Result<Draft> Fill(const Settings& settings, List& warnings) {
  Draft draft;
  for (const Setting& setting : settings) {
    const Flag& flag = *setting.flag;
    WATCHKV_ASSIGN_OR_RETURN(const Value value, ValueOf(setting));
    if (flag.store) flag.store(draft, value);
    if (flag.treatment == Flag::kNoEffect) {
      warnings.push_back(fmt::format("{} has no effect: {}", setting.origin, flag.about));
    }
  }
  return draft;
}

}  // namespace

Result<Options> ReadOptions(const Launch& launch) {
  Result<Settings> flags = ReadArguments(launch.arguments);
  if (absl::IsCancelled(flags.status())) return Options{.action = Options::kShowHelp};
  WATCHKV_RETURN_IF_ERROR(flags.status());
  if (const Setting* version = Find(*flags, "version")) {
    WATCHKV_ASSIGN_OR_RETURN(const Value wanted, ValueOf(*version));
    if (std::get<bool>(wanted)) return Options{.action = Options::kShowVersion};
  }

  Options options;
  WATCHKV_ASSIGN_OR_RETURN(const Settings settings,
                           Gather(*std::move(flags), launch.environment, options.warnings));
  WATCHKV_RETURN_IF_ERROR(CheckRefused(settings));
  WATCHKV_ASSIGN_OR_RETURN(const Draft draft, Fill(settings, options.warnings));
  WATCHKV_RETURN_IF_ERROR(ReconcileServer(draft, settings, launch.as_etcd, options));
  WATCHKV_RETURN_IF_ERROR(ReconcileAuth(draft, settings, options));
  WATCHKV_RETURN_IF_ERROR(ReconcileTls(draft, settings, options));
  WATCHKV_RETURN_IF_ERROR(ReconcileLog(draft, settings, options));
  return options;
}

}  // namespace watchkv::config
