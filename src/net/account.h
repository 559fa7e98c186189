#pragma once

#include <functional>

#include "net/budget.h"

namespace watchkv::net {

// One connection's part of the budget. For its loop's thread. The budget hears of changes only in
// steps, so that a small call touches nothing that is shared.
class Account {
 public:
  // `close` is called later, on `loop`, if the connection must go, and perhaps twice. It may
  // outlive the account.
  Account(Budget& budget, EventLoop& loop, std::function<void(const absl::Status&)> close);
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account();

  const Budget::Limits& limits() const { return budget_.limits(); }
  // The server has too many connections, and so this one gets no calls.
  bool refused() const { return !refusal_.ok(); }
  void NoteInput(Clock::time_point now) { heard_at_.store(now, std::memory_order_relaxed); }

  // Unfinished requests and unread replies.
  void AddBuffered(std::size_t bytes) {
    buffered_bytes_ += bytes;
    PublishIfChanged();
  }
  void RemoveBuffered(std::size_t bytes) {
    buffered_bytes_ -= bytes;
    returned_bytes_ += bytes;
    PublishIfChanged();
  }
  // What the socket and the protocol hold besides, in place of what was said before.
  void SetOverhead(std::size_t bytes) {
    buffered_bytes_ += bytes - std::exchange(overhead_bytes_, bytes);
    PublishIfChanged();
  }
  // Fails if the connection should get nothing more to hold.
  absl::Status CheckBuffered() const;

  // What open calls keep. Fails, and adds nothing, if the connection has had its share.
  absl::Status Keep(std::size_t bytes);
  void Release(std::size_t bytes) { SetKept(kept_bytes_.load(std::memory_order_relaxed) - bytes); }

 private:
  friend class Budget;

  static constexpr std::size_t kStepBytes = 8 << 10;
  static std::size_t InSteps(std::size_t bytes) { return bytes / kStepBytes * kStepBytes; }

  void PublishIfChanged() {
    if (InSteps(buffered_bytes_) != published_bytes_.load(std::memory_order_relaxed)) Publish();
  }
  void Publish();
  void SetKept(std::size_t bytes);
  // Since when it has been stalled, or silent with no call open. Safe from any thread.
  Clock::time_point useless_since() const;

  Budget& budget_;
  EventLoop& loop_;
  const std::function<void(const absl::Status&)> close_;
  std::size_t buffered_bytes_ = 0;
  std::size_t overhead_bytes_ = 0;
  // Since headway_at_.
  std::size_t returned_bytes_ = 0;
  absl::Status refusal_;

  // The budget reads these from any thread.
  std::atomic<std::size_t> published_bytes_ = 0;
  std::atomic<std::size_t> kept_bytes_ = 0;
  // When it last held next to nothing, or had given back an eighth of what it held.
  std::atomic<Clock::time_point> headway_at_ = Clock::now();
  std::atomic<Clock::time_point> heard_at_ = Clock::now();
  // Under the budget's lock.
  std::size_t leaving_bytes_ = 0;
};

}  // namespace watchkv::net
