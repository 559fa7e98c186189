// Signals as descriptors, so that any thread can poll for them along with its own work.
#pragma once

#include <absl/status/statusor.h>

namespace watchkv::cli {

// Both are eventfds that last as long as the process.
struct Signals {
  // Readable from the first SIGINT, SIGTERM or SIGHUP on, so long as nobody reads it.
  int stop_fd = -1;
  // Readable after a SIGCHLD, until it is read.
  int child_fd = -1;

  // As if a stop signal had come.
  void Stop() const;
  void WaitForSignal() const;
  // Also returns when the output's reader has gone.
  void WaitForStop() const;
};

// Call it once.
absl::StatusOr<Signals> CatchSignals();

}  // namespace watchkv::cli
