#include "watchkv/mirror.h"

#include <absl/strings/str_cat.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include "client/callbacks.h"
#include "client/timing.h"

namespace watchkv::inline client {
namespace {

using Keys = decltype(MirrorView::keys);
using Type = WatchEvent::Type;

// WaitFor learns of a revision that changed only other keys from these marks.
constexpr std::chrono::milliseconds kProgressInterval{100};

std::vector<std::string> Difference(const Keys& before, const Keys& after) {
  std::vector<std::string> changed;
  for (const auto& [key, kv] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != kv) changed.push_back(key);
  }
  for (const auto& [key, kv] : before) {
    if (!after.contains(key)) changed.push_back(key);
  }
  return changed;
}

absl::Status NotServing(absl::string_view why) {
  return absl::UnavailableError(absl::StrCat("the mirror is out of date: ", why));
}

}  // namespace

// Only the watch's thread changes it, and so reads it without a lock.
class Mirror::State {
 public:
  explicit State(decltype(MirrorOptions::on_change) on_change) : on_change_(std::move(on_change)) {}

  void Handle(const WatchEvent& event) {
    switch (event.type) {
      case Type::kPut:
      case Type::kDelete:
        return Take(event);
      case Type::kProgress:
        return ApplyChanges(event.revision);
      case Type::kSynced:
        return ApplySnapshot(event.revision);
      case Type::kReset:
        snapshot_.clear();
        return changes_.clear();
      case Type::kLost:
        return Update([&] { outage_ = NotServing(event.status.message()); });
      case Type::kEnded:
        return Update([&] { outage_ = end_ = event.status; });
      default:
        return;
    }
  }

  absl::Status Read(absl::FunctionRef<absl::Status(const MirrorView&)> visit) {
    const std::shared_lock lock = LockShared();
    return outage_.ok() ? visit(view_) : outage_;
  }

  absl::Status WaitFor(Revision revision, std::chrono::milliseconds timeout) {
    std::shared_lock lock = LockShared();
    const auto over = [&] { return !end_.ok() || (outage_.ok() && view_.revision >= revision); };
    if (updated_.wait_until(lock, After(timeout), over)) return end_;
    return absl::DeadlineExceededError(
        outage_.ok() ? absl::StrCat("the mirror is still at revision ", view_.revision)
                     : outage_.message());
  }

  std::uint64_t keys_received() const { return keys_received_; }

 private:
  void Take(const WatchEvent& event) {
    ++keys_received_;
    if (event.snapshot) {
      snapshot_.emplace_hint(snapshot_.end(), event.kv.key, event.kv);
      return;
    }
    changes_[event.kv.key] = event.type == Type::kPut ? std::optional(event.kv) : std::nullopt;
    // Not at the next mark: in kSync the writer goes on as soon as this returns.
    if (!event.more) ApplyChanges(event.revision);
  }

  void ApplyChanges(Revision revision) {
    std::vector<std::string> changed;
    Update([&] {
      for (auto& [key, kv] : changes_) {
        if (kv || view_.keys.erase(key) != 0) changed.push_back(key);
        if (kv) view_.keys.insert_or_assign(key, *std::move(kv));
      }
      view_.revision = revision;
    });
    changes_.clear();
    Announce(changed);
  }

  void ApplySnapshot(Revision revision) {
    Update([&] {
      view_.keys.swap(snapshot_);
      view_.revision = revision;
      outage_ = absl::OkStatus();
    });
    const Keys before = std::exchange(snapshot_, {});
    if (on_change_) Announce(Difference(before, view_.keys));
  }

  void Announce(const std::vector<std::string>& changed) {
    // A write that bore the hold would not be sent back, and the mirror would miss it for good.
    const HoldScope no_hold(nullptr, "");
    if (on_change_ && !changed.empty()) on_change_(view_, changed);
  }

  void Update(absl::FunctionRef<void()> change) {
    const std::lock_guard turn(turnstile_);
    const std::lock_guard lock(mutex_);
    change();
    updated_.notify_all();
  }

  std::shared_lock<std::shared_mutex> LockShared() {
    const std::lock_guard turn(turnstile_);
    return std::shared_lock(mutex_);
  }

  const decltype(MirrorOptions::on_change) on_change_;
  // What has come of the step under way. A change to nullopt is a delete.
  Keys snapshot_;
  std::map<std::string, std::optional<KeyValue>> changes_;
  std::atomic<std::uint64_t> keys_received_ = 0;

  // shared_mutex prefers readers; without this, a stream of them would shut updates out.
  std::mutex turnstile_;
  std::shared_mutex mutex_;
  std::condition_variable_any updated_;
  MirrorView view_;
  absl::Status outage_ = NotServing("its first snapshot is not through");
  absl::Status end_;
};

Mirror::Mirror(std::shared_ptr<State> state, WatchHandle watch, WatchMode mode)
    : state_(std::move(state)), watch_(std::move(watch)), mode_(mode) {}

absl::StatusOr<Mirror> Mirror::Create(const Client& client, const Selectors& selectors,
                                      MirrorOptions options) {
  auto state = std::make_shared<State>(std::move(options.on_change));
  const WatchOptions watching{.mode = options.mode,
                              .snapshot = true,
                              .resync = true,
                              .progress = true,
                              .progress_interval = kProgressInterval,
                              .interval = options.interval,
                              .ack_timeout = options.ack_timeout,
                              .on_lost = std::move(options.on_lost)};
  absl::StatusOr<WatchHandle> watch =
      client.Watch(selectors, watching, [state](const WatchEvent& event) { state->Handle(event); });
  if (!watch.ok()) return watch.status();
  while (true) {
    const std::uint64_t received = state->keys_received();
    absl::Status status = state->WaitFor(0, client.timeout());
    if (status.ok()) return Mirror(std::move(state), *std::move(watch), options.mode);
    if (state->keys_received() == received) return status;
  }
}

absl::StatusOr<std::optional<KeyValue>> Mirror::Get(std::string_view key) const {
  std::optional<KeyValue> kv;
  absl::Status status = Read([&](const MirrorView& view) {
    if (const auto found = view.keys.find(key); found != view.keys.end()) kv = found->second;
  });
  if (!status.ok()) return status;
  return kv;
}

absl::Status Mirror::Read(const std::function<void(const MirrorView&)>& visit) const {
  return state_->Read([&](const MirrorView& view) {
    if (mode_ == WatchMode::kSync && !watch_.Fresh()) return NotServing("its watch is lost");
    visit(view);
    return absl::OkStatus();
  });
}

absl::Status Mirror::WaitFor(Revision revision, std::chrono::milliseconds timeout) const {
  return state_->WaitFor(revision, timeout);
}

}  // namespace watchkv::inline client
