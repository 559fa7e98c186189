#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace watchkv::cli {

// Buffered standard output. Fails with kCancelled once its reader has gone.
class Output {
 public:
  absl::Status Write(std::string_view text);

  // Gives up with kCancelled if the reader is not reading and `stop_fd` is readable.
  absl::Status Flush(int stop_fd = -1);

  // Flushes `text` at once, as above.
  absl::Status WriteNow(std::string_view text, int stop_fd);

 private:
  std::string buffer_;
};

// Prints one escaped line on standard error.
void Report(std::string_view message);

// The same, for a message whose paths and keys are Quoted: its backslashes are escapes already.
void ReportQuoted(std::string_view message);

// Adds what to do about it to the failure to get into a server, or with `or_start` to reach one.
absl::Status WithServerHint(const absl::Status& status, bool or_start = true);

// The message, without the name that a server puts before it.
std::string Reason(const absl::Status& status);

}  // namespace watchkv::cli
