#include "state/session_report.h"

#include <algorithm>
#include <vector>

namespace watchkv::state {

struct SessionReport::Row {
  struct Key {
    std::string_view key;
    std::uint64_t waiting;
  };

  const Sessions::Session* session = nullptr;
  std::uint64_t waiting = 0;
  std::vector<Key> keys;
};

absl::btree_map<std::string_view, std::uint64_t> SessionReport::CountWaiters(
    const Waiters& waiters) {
  absl::btree_map<std::string_view, std::uint64_t> counts;
  absl::flat_hash_map<Ticket, std::string_view> keys;
  keys.reserve(waiters.waiters_.size());
  for (const auto& [ticket, waiter] : waiters.waiters_) {
    const internal::Waiter& row = waiter.row;
    const std::string_view key = row.has_held_key() ? row.held_key() : keys[row.earlier_ticket()];
    ++counts[keys[ticket] = key];
  }
  return counts;
}

v1::SessionsResponse SessionReport::Make(const Machine& machine, const Viewer& viewer,
                                         std::size_t limit) {
  const Sessions& sessions = machine.sessions();
  v1::SessionsResponse response;
  response.mutable_totals()->set_sessions(sessions.sessions_.size());
  response.mutable_totals()->set_held_changes(sessions.hold_count_);
  response.mutable_totals()->set_waiting_writers(machine.waiters().waiters_.size());

  std::vector<Row> rows;
  absl::flat_hash_map<std::uint64_t, std::size_t> places;
  for (const auto& [id, session] : sessions.sessions_) {
    if (!viewer.Sees(session.selection)) continue;
    places[id] = rows.size();
    rows.push_back({&session});
  }
  for (const auto& [key, waiting] : CountWaiters(machine.waiters())) {
    const auto held = sessions.holds_by_key_.find(key);
    if (held == sessions.holds_by_key_.end()) continue;
    for (const internal::Hold* hold : held->second) {
      const auto place = places.find(hold->session());
      if (place == places.end()) continue;
      Row& row = rows[place->second];
      // It may hold several changes to one key.
      if (!row.keys.empty() && row.keys.back().key == key) continue;
      row.keys.push_back({key, waiting});
      row.waiting += waiting;
    }
  }

  response.set_more(rows.size() > limit);
  const auto shown_end = rows.begin() + static_cast<std::ptrdiff_t>(std::min(limit, rows.size()));
  std::ranges::partial_sort(rows, shown_end, std::greater(), [](const Row& row) {
    return std::tuple(row.waiting, row.session->holds.size(), row.session->id);
  });
  rows.erase(shown_end, rows.end());
  for (Row& row : rows) Describe(row, viewer, *response.add_sessions());
  return response;
}

void SessionReport::Describe(Row& row, const Viewer& viewer, v1::SessionsResponse::Session& shown) {
  constexpr std::size_t kShownKeys = 10;
  constexpr std::size_t kMostHoldsSearched = 100;
  const Sessions::Session& session = *row.session;
  shown.set_id(session.id);
  shown.set_user(viewer.NameOf(session.owner));
  Viewer::Abridge(session.selectors, shown);
  shown.set_ack_timeout_ms(session.timeout_ms);
  shown.set_held_changes(session.holds.size());
  if (!session.holds.empty()) shown.set_oldest_held_revision(session.holds.front().revision());
  shown.set_waiting_writers(row.waiting);

  std::vector<Row::Key>& keys = row.keys;
  std::ranges::stable_sort(keys, std::greater(), &Row::Key::waiting);
  keys.resize(std::min(keys.size(), kShownKeys));
  const std::size_t searched = std::min(session.holds.size(), kMostHoldsSearched);
  for (std::size_t i = 0; i < searched && keys.size() < kShownKeys; ++i) {
    const std::string_view key = session.holds[i].key();
    if (std::ranges::count(keys, key, &Row::Key::key) == 0) keys.push_back({key, 0});
  }
  for (const auto& [key, waiting] : keys) {
    v1::SessionsResponse::HeldKey& held = *shown.add_held_keys();
    held.set_key(std::string(key.substr(0, Viewer::kShownKeyBytes)));
    held.set_waiting_writers(waiting);
  }
}

}  // namespace watchkv::state
