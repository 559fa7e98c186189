#include "state/waiters.h"

#include "state/rows.h"

namespace watchkv::state {
namespace {

template <typename Blocker>
void Wake(absl::btree_set<std::pair<Blocker, Ticket>>& waiting, Blocker blocker,
          absl::btree_set<Ticket>& ready) {
  auto next = waiting.lower_bound({blocker, 0});
  for (; next != waiting.end() && next->first == blocker; next = waiting.erase(next)) {
    ready.insert(next->second);
  }
}

}  // namespace

absl::Status Waiters::Load(const disk::Database& database) {
  return LoadRows<internal::Waiter>(database, RowKind::kWaiter, [this](internal::Waiter row) {
    Remember(std::move(row));
    return absl::OkStatus();
  });
}

std::optional<Ticket> Waiters::LastOverlapping(std::span<const KeyRange> footprint,
                                               Ticket ticket) const {
  std::optional<Ticket> last;
  const auto consider = [&](Ticket other) {
    if (other < ticket) last = std::max(last.value_or(0), other);
  };
  for (const KeyRange& range : footprint) {
    ranges_.FindOverlapping(range, [&](const match::Subscriber& waiter) {
      consider(static_cast<const Waiter&>(waiter).row.ticket());
    });
    // Two look-ups for each key, not a step for each waiter on it.
    for (auto on_key = single_keys_.lower_bound({range.begin, 0});
         on_key != single_keys_.end() && range.EndsAfter(on_key->first);
         on_key = single_keys_.upper_bound({on_key->first, UINT64_MAX})) {
      const auto not_earlier = single_keys_.lower_bound({on_key->first, ticket});
      if (not_earlier != on_key) consider(std::prev(not_earlier)->second);
    }
  }
  return last;
}

bool Waiters::HasRoomFor(const internal::Waiter& row) const {
  const auto wide = [](const auto& range) {
    return !KeyRange{range.begin(), range.end()}.single();
  };
  return waiters_.size() < kMaxWaiters && bytes_ < kMaxBytes &&
         (range_count_ < kMaxRanges || std::ranges::none_of(row.footprint(), wide));
}

void Waiters::Add(internal::Waiter row) {
  PutRow(batch_, RowKey(RowKind::kWaiter, {row.ticket()}), row);
  Remember(std::move(row));
}

void Waiters::Remember(internal::Waiter row) {
  const Ticket ticket = row.ticket();
  Waiter& waiter = waiters_[ticket];
  waiter.row = std::move(row);
  bytes_ += waiter.row.command().size();
  for (const auto& stored : waiter.row.footprint()) {
    if (const KeyRange range{stored.begin(), stored.end()}; range.single()) {
      single_keys_.emplace(stored.begin(), ticket);
    } else {
      waiter.selection.AddRange(range);
    }
  }
  ranges_.Add(waiter);
  range_count_ += waiter.selection.clauses().size();
  if (waiter.row.has_held_key()) {
    on_keys_.emplace(waiter.row.held_key(), ticket);
  } else {
    on_tickets_.emplace(waiter.row.earlier_ticket(), ticket);
  }
}

void Waiters::WakeFor(std::string_view held_key) { Wake(on_keys_, held_key, ready_); }

void Waiters::WakeFor(Ticket earlier) { Wake(on_tickets_, earlier, ready_); }

std::optional<internal::Waiter> Waiters::TakeReady() {
  if (ready_.empty()) return std::nullopt;
  const Ticket ticket = ready_.extract(ready_.begin()).value();
  auto taken = waiters_.extract(ticket);
  Waiter& waiter = taken.mapped();
  ranges_.Remove(waiter);
  range_count_ -= waiter.selection.clauses().size();
  for (const auto& range : waiter.row.footprint()) single_keys_.erase({range.begin(), ticket});
  bytes_ -= waiter.row.command().size();
  DeleteRow(batch_, RowKey(RowKind::kWaiter, {ticket}));
  return std::move(waiter.row);
}

}  // namespace watchkv::state
