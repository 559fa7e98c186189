#include "base/log.h"

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/check.h"
#include "base/log_options.h"

namespace watchkv {
namespace {

using spdlog::sinks::rotating_file_sink_mt;

// spdlog looks for each of them at every rotation, while whoever logs waits.
constexpr std::size_t kAllOldFiles = 1000;

// Writes the level, or the text as a JSON string, as etcd's logs have them.
class Field : public spdlog::custom_flag_formatter {
 public:
  enum Kind : char { kLevel = '_', kJsonText = '*' };

  explicit Field(Kind kind) : kind_(kind) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    constexpr std::array kLevels{"trace", "debug", "info", "warn", "error", "fatal"};
    const std::string text =
        kind_ == kLevel
            ? kLevels.at(message.level)
            : nlohmann::json(std::string(message.payload.begin(), message.payload.end()))
                  .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    out.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Field>(kind_);
  }

 private:
  const Kind kind_;
};

std::unique_ptr<spdlog::formatter> FormatterOf(LogFormat format) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  for (const Field::Kind kind : {Field::kLevel, Field::kJsonText}) {
    formatter->add_flag<Field>(kind, kind);
  }
  constexpr std::array kPatterns{"%Y-%m-%dT%H:%M:%S.%eZ %l %v", "%Y-%m-%dT%H:%M:%S.%fZ\t%_\t%v",
                                 R"({"level":"%_","ts":"%Y-%m-%dT%H:%M:%S.%fZ","msg":%*})"};
  formatter->set_pattern(kPatterns.at(static_cast<std::size_t>(format)));
  return formatter;
}

void RemoveOldFiles(const std::string& path, const LogRotation& rotation) {
  namespace fs = std::filesystem;
  for (std::size_t number = 1;; ++number) {
    const fs::path old = rotating_file_sink_mt::calc_filename(path, number);
    std::error_code error;
    const fs::file_time_type written = fs::last_write_time(old, error);
    if (error) return;
    const auto age =
        std::chrono::floor<std::chrono::days>(fs::file_time_type::clock::now() - written);
    if ((rotation.max_age.count() != 0 && age >= rotation.max_age) ||
        (rotation.max_old_files != 0 && number > rotation.max_old_files)) {
      fs::remove(old, error);
    }
  }
}

spdlog::sink_ptr FileSink(const std::string& path, const std::optional<LogRotation>& rotation) {
  if (!rotation) return std::make_shared<spdlog::sinks::basic_file_sink_mt>(path);
  spdlog::file_event_handlers handlers;
  handlers.before_open = [rule = *rotation](const std::string& name) {
    RemoveOldFiles(name, rule);
  };
  return std::make_shared<rotating_file_sink_mt>(
      path, rotation->file_bytes,
      rotation->max_old_files == 0 ? kAllOldFiles : rotation->max_old_files,
      /*rotate_on_open=*/false, handlers);
}

spdlog::logger MakeLogger(const LogOptions& options) {
  spdlog::logger logger("watchkv");
  std::vector<spdlog::sink_ptr>& sinks = logger.sinks();
  if (options.to_stderr) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  if (options.to_stdout) sinks.push_back(std::make_shared<spdlog::sinks::stdout_sink_mt>());
  if (options.to_journal) {
    // The journal takes syslog's messages, and this way needs no libsystemd.
    sinks.push_back(std::make_shared<spdlog::sinks::syslog_sink_mt>(
        "", LOG_PID, LOG_DAEMON, /*enable_formatting=*/options.format != LogFormat::kPlain));
  }
  for (const std::string& path : options.files) sinks.push_back(FileSink(path, options.rotation));

  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err, spdlog::level::critical};
  logger.set_level(kLevels.at(static_cast<std::size_t>(options.level)));
  logger.set_formatter(FormatterOf(options.format));
  logger.flush_on(spdlog::level::trace);
  return logger;
}

spdlog::logger& Logger() {
  static spdlog::logger logger = MakeLogger({});
  return logger;
}

}  // namespace

absl::Status ConfigureLog(const LogOptions& options) try {
  Logger() = MakeLogger(options);
  return absl::OkStatus();
} catch (const spdlog::spdlog_ex& error) {
  return absl::FailedPreconditionError(error.what());
}

void LogInfo(std::string_view line) { Logger().info(line); }
void LogWarning(std::string_view line) { Logger().warn(line); }
void LogError(std::string_view line) { Logger().error(line); }

std::string Quoted(std::string_view text) {
  return '"' + absl::Utf8SafeCHexEscape({text.data(), text.size()}) + '"';
}

void FailCheck(const char* condition, const char* file, int line) {
  Logger().critical("internal error: {} is false at {}:{}", condition, file, line);
  std::abort();
}

}  // namespace watchkv
