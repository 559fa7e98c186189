#include "net/account.h"

#include <fmt/core.h>

#include "net/limits.h"

namespace watchkv::net {

Account::Account(Budget& budget, EventLoop& loop, std::function<void(const absl::Status&)> close)
    : budget_(budget), loop_(loop), close_(std::move(close)) {
  refusal_ = budget.Enter(*this);
}

Account::~Account() {
  SetKept(0);
  budget_.RemoveBuffered(published_bytes_.exchange(0));
  budget_.Leave(*this);
}

void Account::Publish() {
  const std::size_t before = published_bytes_;
  const std::size_t now = InSteps(buffered_bytes_);
  // One that held a trifle for long must not be taken for stalled when a large reply joins it.
  if (now >= 8 * before || returned_bytes_ >= before / 8) {
    headway_at_ = Clock::now();
    returned_bytes_ = 0;
  }
  published_bytes_ = now;
  now > before ? budget_.AddBuffered(now - before, loop_) : budget_.RemoveBuffered(before - now);
}

absl::Status Account::CheckBuffered() const {
  // One ordinary request or reply is not to blame for what the others hold.
  if (buffered_bytes_ < kSmallReplyBytes) return absl::OkStatus();
  if (buffered_bytes_ > limits().buffered_bytes_per_connection) {
    return absl::ResourceExhaustedError(fmt::format(
        "watchkv: this connection has over {} MiB of unfinished requests and unread replies",
        limits().buffered_bytes_per_connection >> 20));
  }
  // Shedding takes a moment, in which the rest must not grow without end.
  if (budget_.buffered_bytes_ <= limits().buffered_bytes / 4 * 5) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("watchkv: all connections together have over {} MiB of unfinished requests and "
                  "unread replies",
                  limits().buffered_bytes >> 20));
}

absl::Status Account::Keep(std::size_t bytes) {
  if (refused()) return refusal_;
  const std::size_t own = kept_bytes_.load(std::memory_order_relaxed);
  // A connection may keep as much as remains free, so that those who keep little find room.
  if (own + bytes > kAssuredKeptBytes && own + budget_.kept_bytes_ >= limits().kept_bytes) {
    return absl::ResourceExhaustedError(fmt::format(
        "watchkv: this connection has had its share of the {} MiB for open calls and watches",
        limits().kept_bytes >> 20));
  }
  SetKept(own + bytes);
  return absl::OkStatus();
}

void Account::SetKept(std::size_t bytes) {
  const std::size_t change = InSteps(bytes) - InSteps(kept_bytes_.load(std::memory_order_relaxed));
  kept_bytes_.store(bytes, std::memory_order_relaxed);
  if (change != 0) budget_.kept_bytes_ += change;
}

Clock::time_point Account::useless_since() const {
  if (published_bytes_ > 0) return headway_at_;
  return kept_bytes_ == 0 ? heard_at_.load() : Clock::time_point::max();
}

}  // namespace watchkv::net
