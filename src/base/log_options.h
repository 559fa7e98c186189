#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace watchkv {

enum class LogLevel { kDebug, kInfo, kWarning, kError, kFatal };

enum class LogFormat {
  // Time, level and text, with spaces between.
  kPlain,
  // The same with tabs.
  kConsole,
  // An object with etcd's fields: level, ts and msg.
  kJson,
};

// A full x.log becomes x.1.log, that one x.2.log, and so on.
struct LogRotation {
  std::size_t file_bytes = 100 << 20;
  // Zero sets no limit. Both apply at the start and at each rotation.
  std::size_t max_old_files = 0;
  std::chrono::days max_age{0};
};

struct LogOptions {
  LogLevel level = LogLevel::kInfo;
  LogFormat format = LogFormat::kPlain;
  bool to_stderr = true;
  bool to_stdout = false;
  bool to_journal = false;
  // Appended to.
  std::vector<std::string> files;
  std::optional<LogRotation> rotation;
};

// Call it before starting any thread. Fails, and changes nothing, if a file cannot be opened.
absl::Status ConfigureLog(const LogOptions& options);

}  // namespace watchkv
