#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace watchkv::bench {

// A child process that never outlives this object, nor this program.
class Process {
 public:
  // The child's environment is empty, so that no ETCD_* or GOGC variable changes a default.
  Process(std::vector<std::string> command, const std::filesystem::path& output);
  Process(const Process&) = delete;
  ~Process();

  // The wait status, once the child has ended.
  std::optional<int> Ended();
  // Returns the wait status, or fails after a minute.
  int Wait();
  // Sends SIGTERM, and fails unless the child ends in good order.
  void Stop();
  // Sends SIGKILL, and waits for its effect.
  void Kill();

  // User and system time of all its threads.
  double CpuSeconds() const;
  double ResidentBytes() const { return StatusBytes("VmRSS:"); }
  double PeakResidentBytes() const { return StatusBytes("VmHWM:"); }

 private:
  double StatusBytes(std::string_view field) const;

  pid_t pid_;
  std::optional<int> status_;
};

// A new folder, removed with all it holds when this object goes.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace watchkv::bench
