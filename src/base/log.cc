#include "base/log.h"

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "base/check.h"

namespace watchkv {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger = [] {
    spdlog::logger made("watchkv", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return logger;
}

}  // namespace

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
