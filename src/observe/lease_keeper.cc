#include "observe/lease_keeper.h"

namespace watchkv::observe {
namespace {

using namespace std::chrono_literals;
using internal::Command;
using std::chrono::milliseconds;
using std::chrono::seconds;

// Time for a client to find the server again, when a term begins near a lease's end. However many
// begin, a lease is overdue by no more than this.
constexpr milliseconds kGraceInNewTerm = 5s;
constexpr milliseconds kAgingStep = 500ms;
constexpr milliseconds kExpiryStep = 50ms;
// So that a great many leases ending together leave room in the log for other writes.
constexpr std::size_t kExpiriesAtOnce = 256;
constexpr std::size_t kStepsPerTurn = 4096;

}  // namespace

// Rounded up, so that no lease ends early.
LeaseKeeper::Time LeaseKeeper::After(milliseconds delay) { return Now() + delay + 1ms; }

void LeaseKeeper::Resign() {
  leases_ = {};
  queue_.clear();
  inherited_ = 0;
  next_expiry_.Cancel();
  next_aging_.Cancel();
}

void LeaseKeeper::On(const state::LeaseGranted& notice) {
  if (!notice.remaining_ms) ++tally_.granted;
  const milliseconds ttl = seconds(notice.ttl_seconds);
  const milliseconds remaining = notice.remaining_ms ? milliseconds(*notice.remaining_ms) : ttl;
  Lease& lease = leases_[notice.lease] = {
      .ttl_seconds = notice.ttl_seconds,
      .grant = notice.grant,
      .deadline =
          After(std::max(remaining, std::min({ttl, kGraceInNewTerm, remaining + kGraceInNewTerm}))),
      .inherited = notice.remaining_ms.has_value()};
  Enqueue(notice.lease, lease);
  if (lease.inherited && inherited_++ == 0) AgeLater();
}

void LeaseKeeper::On(const state::LeaseEnded& notice) {
  ++tally_.ended;
  auto ended = leases_.extract(notice.lease);
  queue_.erase({ended.mapped().queued_for, notice.lease});
  Disinherit(ended.mapped());
}

void LeaseKeeper::Renew(std::int64_t id, OnRenewed done) {
  const auto found = leases_.find(id);
  if (found == leases_.end() || found->second.expiring) return done(0);
  Lease& lease = found->second;
  lease.deadline = After(seconds(lease.ttl_seconds));
  if (!lease.inherited) return done(lease.ttl_seconds);

  internal::Lease command;
  command.set_id(id);
  proposer_.Insist(Command::kRenew, command.SerializeAsString(),
                   [this, id, done = std::move(done)](const Result<state::Reply>& reply) mutable {
                     if (!reply.ok() && RefusalOf(reply.status()) != Refusal::kLeaseNotFound) {
                       return done(reply.status());
                     }
                     if (const auto still = leases_.find(id); still != leases_.end()) {
                       Disinherit(still->second);
                     }
                     Renew(id, std::move(done));
                   });
}

std::optional<LeaseKeeper::Standing> LeaseKeeper::Find(std::int64_t id) const {
  const auto found = leases_.find(id);
  if (found == leases_.end()) return std::nullopt;
  const Lease& lease = found->second;
  const milliseconds remaining = std::max(lease.deadline - After(1ms), 0ms);
  return Standing{lease.ttl_seconds, std::chrono::floor<seconds>(remaining).count()};
}

std::vector<std::int64_t> LeaseKeeper::List() const {
  std::vector<std::pair<Time, std::int64_t>> by_deadline;
  by_deadline.reserve(leases_.size());
  for (const auto& [id, lease] : leases_) by_deadline.emplace_back(lease.deadline, id);
  std::ranges::sort(by_deadline);
  std::vector<std::int64_t> ids(by_deadline.size());
  std::ranges::transform(by_deadline, ids.begin(), [](const auto& one) { return one.second; });
  return ids;
}

void LeaseKeeper::Enqueue(std::int64_t id, Lease& lease) {
  queue_.emplace(lease.queued_for = lease.deadline, id);
  if (!next_expiry_.running()) next_expiry_.Start(kExpiryStep, [this] { ExpireSome(); });
}

void LeaseKeeper::ExpireSome() {
  const Time now = node_.alone() ? Now() : confirmed_until_;
  std::size_t steps = 0;
  while (!queue_.empty() && queue_.begin()->first <= now && expiring_ < kExpiriesAtOnce &&
         ++steps < kStepsPerTurn) {
    const std::int64_t id = queue_.extract(queue_.begin()).value().second;
    Lease& lease = leases_.at(id);
    lease.deadline <= now ? Expire(id, lease) : Enqueue(id, lease);
  }
  if (queue_.empty()) return;
  const Time first = queue_.begin()->first;
  if (!node_.alone() && now < first && first <= Now()) return ConfirmThenExpire();
  next_expiry_.Start(steps == kStepsPerTurn ? 0ms : kExpiryStep, [this] { ExpireSome(); });
}

// Renewals wait for the node's thread, so while its disk stalls, a lease only seems to run out.
void LeaseKeeper::ConfirmThenExpire() {
  if (std::exchange(confirming_, true)) return;
  proposer_.AwaitFresh([this, asked = Now()](const absl::Status& fresh) {
    confirming_ = false;
    next_expiry_.Start(kExpiryStep, [this, asked, confirmed = fresh.ok()] {
      if (confirmed) confirmed_until_ = asked;
      ExpireSome();
    });
  });
}

void LeaseKeeper::Expire(std::int64_t id, Lease& lease) {
  lease.expiring = true;
  ++expiring_;
  ++tally_.expired;
  internal::EndLease command;
  command.set_id(id);
  command.set_expired_grant(lease.grant);
  proposer_.Insist(Command::kEndLease, command.SerializeAsString(), [this](const auto&) {
    if (--expiring_ == 0) ExpireSome();
  });
}

void LeaseKeeper::Disinherit(Lease& lease) {
  if (std::exchange(lease.inherited, false) && --inherited_ == 0) next_aging_.Cancel();
}

void LeaseKeeper::AgeLater() {
  next_aging_.Start(kAgingStep, [this] {
    internal::LeaseClock command;
    command.set_ms(kAgingStep.count());
    proposer_.Insist(Command::kAgeLeases, command.SerializeAsString(), [](const auto&) {});
    AgeLater();
  });
}

}  // namespace watchkv::observe
