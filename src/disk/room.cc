#include "disk/room.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/log.h"

namespace watchkv::disk {
namespace {

constexpr auto kRetryInterval = std::chrono::milliseconds(50);

std::atomic<bool> waiting_allowed = false;
std::atomic<int> waiting_writes = 0;

}  // namespace

void SetWaitingForRoom(bool wait) { waiting_allowed = wait; }

absl::Status WhenThereIsRoom(absl::FunctionRef<absl::Status()> write) {
  absl::Status status = write();
  const auto must_wait = [&] { return absl::IsResourceExhausted(status) && waiting_allowed; };
  if (!must_wait()) return status;
  if (waiting_writes++ == 0) {
    LogWarning("raising the NOSPACE alarm: " + std::string(status.message()));
  }
  while (must_wait()) {
    std::this_thread::sleep_for(kRetryInterval);
    status = write();
  }
  if (--waiting_writes == 0 && status.ok()) LogInfo("the disk takes writes again");
  return status;
}

Result<File> OpenWhenThereIsRoom(const Path& path, int flags) {
  Result<File> file;
  WhenThereIsRoom([&] { return (file = File::Open(path, flags)).status(); }).IgnoreError();
  return file;
}

bool IsFull() { return waiting_writes.load(std::memory_order_relaxed) > 0; }

}  // namespace watchkv::disk
