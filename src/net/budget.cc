#include "net/budget.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/memory.h"
#include "net/account.h"
#include "net/limits.h"

namespace watchkv::net {

Budget::Limits Budget::Limits::For(std::uint64_t memory_bytes, std::uint64_t descriptors,
                                   std::size_t max_message_bytes,
                                   Clock::duration request_patience) {
  // For the store's files, peers, and connections that are being refused.
  const std::uint64_t reserved =
      std::max(descriptors / 4, std::min<std::uint64_t>(descriptors / 2, 256));
  // The largest request must fit, also as JSON.
  const std::size_t least = 3 * max_message_bytes;
  const std::size_t buffered = std::max<std::size_t>(SharedBufferBytes(memory_bytes), least);
  return {
      .connections = std::min(memory_bytes / kMemoryPerConnection, descriptors - reserved),
      .buffered_bytes = buffered,
      .buffered_bytes_per_connection = std::clamp(kMaxBufferedBytesPerConnection, least, buffered),
      .kept_bytes = SharedKeptBytes(memory_bytes),
      .request_patience = request_patience,
      .stall_patience = request_patience / 10};
}

absl::Status Budget::Enter(Account& account) {
  const std::lock_guard lock(mutex_);
  if (accounts_.size() >= limits_.connections) {
    absl::Status full = absl::ResourceExhaustedError(
        fmt::format("watchkv: the server is at its limit of {} connections", limits_.connections));
    Account* displaced = LeastUseful();
    if (!displaced) {
      Warn(full);
      return full;
    }
    Shed(*displaced, full);
    CloseTheShedOf(account.loop_);
  }
  accounts_.insert(&account);
  return absl::OkStatus();
}

void Budget::Leave(Account& account) {
  const std::lock_guard lock(mutex_);
  accounts_.erase(&account);
  unclosed_.erase(&account);
  leaving_bytes_ -= account.leaving_bytes_;
}

Account* Budget::LeastUseful() const {
  Account* found = nullptr;
  Clock::time_point oldest = Clock::now() - limits_.stall_patience;
  for (Account* account : accounts_) {
    const Clock::time_point since = account->useless_since();
    if (since >= oldest) continue;
    oldest = since;
    found = account;
  }
  return found;
}

void Budget::AddBuffered(std::size_t bytes, EventLoop& own_loop) {
  if (buffered_bytes_.fetch_add(bytes) + bytes <= limits_.buffered_bytes) return;
  const std::lock_guard lock(mutex_);
  if (buffered_bytes_ > limits_.buffered_bytes + leaving_bytes_) {
    // Somewhat further than is needed, so that the next byte does not search again.
    ShedDownTo(limits_.buffered_bytes / 8 * 7, /*only_the_stalled=*/false);
  }
  CloseTheShedOf(own_loop);
}

void Budget::RemoveBuffered(std::size_t bytes) {
  buffered_bytes_ -= bytes;
  // What one thread frees is of no use to another, so a churn would take the budget many times.
  const std::size_t step = limits_.buffered_bytes / 8;
  const std::size_t before = returned_bytes_.fetch_add(bytes);
  if (before / step != (before + bytes) / step) ReturnFreedMemoryIfShort();
  if (waiting_ > 0) GrantWaiting();
}

void Budget::ShedDownTo(std::size_t bytes, bool only_the_stalled) {
  struct Holder {
    // First the stalled, by size, and then the rest, by how long they have been inactive.
    std::pair<Clock::time_point, std::size_t> order;
    Account* account;
  };
  const Clock::time_point stalled = Clock::now() - limits_.stall_patience;
  std::vector<Holder> holders;
  for (Account* account : accounts_) {
    const std::size_t held = account->published_bytes_;
    const Clock::time_point since = account->headway_at_;
    if (held == 0 || (only_the_stalled && since > stalled)) continue;
    // In a flood the budget turns over faster than one large request arrives, so that counts too.
    const auto active = since > stalled ? std::max(since, account->heard_at_.load()) : stalled;
    holders.push_back({{active, SIZE_MAX - held}, account});
  }
  std::ranges::sort(holders, {}, &Holder::order);
  const absl::Status why = absl::ResourceExhaustedError(
      fmt::format("watchkv: all connections together may hold {} MiB of unfinished requests and "
                  "unread replies, and this one was slow to give its part back",
                  limits_.buffered_bytes >> 20));
  for (const Holder& holder : holders) {
    if (buffered_bytes_ <= bytes + leaving_bytes_) break;
    Shed(*holder.account, why);
  }
}

void Budget::Shed(Account& account, const absl::Status& why) {
  accounts_.erase(&account);
  leaving_bytes_ += account.leaving_bytes_ = account.published_bytes_;
  const auto close = [close = account.close_, why] { close(why); };
  account.loop_.Post(close);
  unclosed_.emplace(&account, close);
  Warn(why);
}

// The posted task waits behind the loop's other connections, which may each ask for more.
void Budget::CloseTheShedOf(EventLoop& own_loop) {
  for (auto next = unclosed_.begin(); next != unclosed_.end();) {
    const auto one = next++;
    if (&one->first->loop_ != &own_loop) continue;
    own_loop.AtEndOfTurn(std::move(one->second));
    unclosed_.erase(one);
  }
}

void Budget::Warn(const absl::Status& why) {
  if (Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + std::chrono::seconds(10);
  LogWarning("closing a connection: " + std::string(why.message()));
}

bool Budget::TryGrow(Claim& claim, std::size_t bytes) {
  if (bytes <= claim.bytes()) return true;
  {
    const std::lock_guard lock(mutex_);
    if (!waiters_.empty()) return false;
    if (buffered_bytes_ + bytes - claim.bytes() > claim_ceiling()) return false;
    buffered_bytes_ += bytes;
  }
  claim = Claim(*this, bytes);
  return true;
}

void Budget::Await(std::size_t bytes, std::weak_ptr<void> wanted,
                   absl::AnyInvocable<void(Claim)> granted) {
  {
    const std::lock_guard lock(mutex_);
    waiters_.push_back({bytes, std::move(wanted), std::move(granted)});
    ++waiting_;
  }
  GrantWaiting();
}

void Budget::HandOver(Claim claim, absl::FunctionRef<void()> send) {
  const std::size_t bytes = claim.bytes();
  leaving_bytes_ += bytes;
  send();
  claim = {};
  leaving_bytes_ -= bytes;
}

void Budget::GrantWaiting() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (waiting_ == 0) return;
    // The oldest and the newest take turns, so that a crowd does not hold up all who come after it.
    Waiter& next = newest_next_ ? waiters_.back() : waiters_.front();
    const bool wanted = !next.wanted.expired();
    if (wanted && buffered_bytes_ + next.bytes > claim_ceiling()) return;
    Waiter waiter = std::move(next);
    newest_next_ ? waiters_.pop_back() : waiters_.pop_front();
    --waiting_;
    if (!wanted) continue;
    newest_next_ = !newest_next_;
    buffered_bytes_ += waiter.bytes;
    lock.unlock();
    waiter.granted(Claim(*this, waiter.bytes));
  }
}

void Budget::Tick() {
  if (waiting_ == 0) return;
  {
    const std::lock_guard lock(mutex_);
    waiting_ -= std::erase_if(waiters_, [](const Waiter& each) { return each.wanted.expired(); });
    if (waiting_ == 0) return;
    // Room for all who wait, as far as the stalled can give it.
    std::size_t wanted = 0;
    for (const Waiter& waiter : waiters_) wanted += waiter.bytes;
    ShedDownTo(claim_ceiling() - std::min(wanted, max_claim_bytes()), /*only_the_stalled=*/true);
  }
  GrantWaiting();
}

}  // namespace watchkv::net
