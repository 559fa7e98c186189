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
      : stop_(std::move(stop)),
        freshness_(watcher->freshness()),
        thread_([owned = std::move(watcher)] { owned->Run(); }) {}

  ~Thread() {
    Stop();
    if (thread_.joinable()) thread_.detach();
  }

  void Stop() {
    stop_.request_stop();
    if (Watcher::RunsThisThread(stop_.get_token())) return;
    std::call_once(joined_, [this] { thread_.join(); });
  }

  bool Fresh() const { return !stop_.stop_requested() && freshness_->Holds(); }

 private:
  std::stop_source stop_;
  const std::shared_ptr<const Freshness> freshness_;
  std::thread thread_;
  std::once_flag joined_;
};

WatchHandle::WatchHandle() = default;
WatchHandle::WatchHandle(WatchHandle&& other) noexcept = default;
WatchHandle::~WatchHandle() = default;

WatchHandle& WatchHandle::operator=(WatchHandle&& other) noexcept = default;

void WatchHandle::Detach() {
  if (thread_) thread_->Stop();
}

bool WatchHandle::Fresh() const { return thread_ && thread_->Fresh(); }

absl::StatusOr<WatchHandle> Client::Watch(const Selectors& selectors, const WatchOptions& options,
                                          WatchTxnCallback callback) const {
  if (!callback) return absl::InvalidArgumentError("a watch needs a callback");
  std::stop_source stop;
  auto watcher = std::make_unique<Watcher>(connector_, timeout_, selectors, options,
                                           std::move(callback), stop.get_token());
  if (absl::Status status = watcher->Attach(); !status.ok()) return status;
  WatchHandle handle;
  handle.thread_ = std::make_unique<WatchHandle::Thread>(std::move(watcher), std::move(stop));
  return handle;
}

absl::StatusOr<WatchHandle> Client::Watch(const Selectors& selectors, const WatchOptions& options,
                                          WatchCallback callback) const {
  if (!callback) return Watch(selectors, options, WatchTxnCallback());
  return Watch(selectors, options, [callback = std::move(callback)](const WatchEvent& event, Txn&) {
    callback(event);
    return absl::OkStatus();
  });
}

}  // namespace watchkv::inline client
