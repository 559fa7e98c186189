#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "config/reconcile.h"

namespace watchkv::config {
namespace {

LogLevel LevelOf(const std::string& name) {
  if (name == "debug") return LogLevel::kDebug;
  if (name == "info" || name.empty()) return LogLevel::kInfo;
  if (name == "warn") return LogLevel::kWarning;
  return name == "error" ? LogLevel::kError : LogLevel::kFatal;
}

LogFormat FormatOf(const std::string& name) {
  if (name == "json") return LogFormat::kJson;
  return name == "console" ? LogFormat::kConsole : LogFormat::kPlain;
}

absl::Status ReadRotation(const Setting& setting, LogRotation& rotation, List& warnings) {
  constexpr unsigned kMost = 100'000;
  const auto json = nlohmann::json::parse(setting.text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return setting.Fault(R"(expected a JSON object such as {"maxsize":100})");
  for (const auto& [spelled, value] : json.items()) {
    const std::string key = absl::AsciiStrToLower(spelled);
    if (key == "compress" || key == "localtime") {
      if (!value.is_boolean()) return setting.Fault(key + " must be true or false");
      if (value.get<bool>()) {
        warnings.push_back(fmt::format("{}: {} has no effect: old logs are numbered, plain files",
                                       setting.origin, key));
      }
      continue;
    }
    if (key != "maxsize" && key != "maxage" && key != "maxbackups") {
      return setting.Fault("unknown key " + Quoted(spelled));
    }
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > kMost) {
      return setting.Fault(fmt::format("{} must be a number from 0 to {}", key, kMost));
    }
    const auto number = value.get<unsigned>();
    if (key == "maxsize" && number != 0) rotation.file_bytes = std::size_t{number} << 20;
    if (key == "maxage") rotation.max_age = std::chrono::days(number);
    if (key == "maxbackups") rotation.max_old_files = number;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReconcileLog(const Draft& draft, const Settings& settings, Options& options) {
  LogOptions& log = options.log;
  log.level = draft.debug ? LogLevel::kDebug : LevelOf(draft.log_level);
  log.format = FormatOf(draft.log_format);
  log.to_stderr = draft.log_outputs.empty();
  for (const std::string& output : draft.log_outputs) {
    if (output == "stderr" || output == "default") {
      log.to_stderr = true;
    } else if (output == "stdout") {
      log.to_stdout = true;
    } else if (output == "systemd/journal") {
      log.to_journal = true;
    } else {
      log.files.push_back(output);
    }
  }

  if (!draft.rotate_log) return absl::OkStatus();
  if (log.files.size() != 1) {
    return Find(settings, "enable-log-rotation")->Fault("needs exactly one file in log-outputs");
  }
  log.rotation.emplace();
  const Setting* rotation = Find(settings, "log-rotation-config-json");
  if (rotation == nullptr || rotation->text.empty()) return absl::OkStatus();
  return ReadRotation(*rotation, *log.rotation, options.warnings);
}

}  // namespace watchkv::config
