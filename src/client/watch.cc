#include "watchkv/watch.h"

#include <mutex>
#include <thread>

#include "client/watcher.h"
#include "watchkv/client.h"

namespace watchkv::inline client {

// The thread owns its Watcher, so the callback survives destroying its own handle.
class WatchHandle::Thread {
 public:
  Thread(std::unique_ptr<Watcher> watcher, std::stop_source stop)
      : stop_(std::move(stop)), thread_([owned = std::move(watcher)] { owned->Run(); }) {}

  ~Thread() {
    Stop();
    if (thread_.joinable()) thread_.detach();
  }

  void Stop() {
    stop_.request_stop();
    if (std::this_thread::get_id() == id_) return;
    std::call_once(joined_, [this] { thread_.join(); });
  }

 private:
  std::stop_source stop_;
  std::thread thread_;
  const std::thread::id id_ = thread_.get_id();
  std::once_flag joined_;
};

WatchHandle::WatchHandle() = default;
WatchHandle::WatchHandle(WatchHandle&& other) noexcept = default;
WatchHandle::~WatchHandle() = default;

WatchHandle& WatchHandle::operator=(WatchHandle&& other) noexcept = default;

void WatchHandle::Detach() {
  if (thread_) thread_->Stop();
}

absl::StatusOr<WatchHandle> Client::Watch(const std::vector<Selector>& selectors,
                                          const WatchOptions& options,
                                          WatchCallback callback) const {
  if (!callback) return absl::InvalidArgumentError("a watch needs a callback");
  std::stop_source stop;
  auto watcher = std::make_unique<Watcher>(connector_, timeout_, selectors, options,
                                           std::move(callback), stop.get_token());
  if (absl::Status status = watcher->Attach(); !status.ok()) return status;
  WatchHandle handle;
  handle.thread_ = std::make_unique<WatchHandle::Thread>(std::move(watcher), std::move(stop));
  return handle;
}

absl::StatusOr<WatchHandle> Client::Watch(const Selector& selector, const WatchOptions& options,
                                          WatchCallback callback) const {
  return Watch(std::vector{selector}, options, std::move(callback));
}

}  // namespace watchkv::inline client
