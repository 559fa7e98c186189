#include "state/sessions.h"

#include "state/rows.h"
#include "state/selectors.h"

namespace watchkv::state {
namespace {

using internal::Hold;

store::ChangeId ChangeOf(const Hold& hold) { return {hold.revision(), hold.index()}; }

std::string RowKeyOf(const Hold& hold) {
  return RowKey(RowKind::kHold,
                {hold.session(), static_cast<std::uint64_t>(hold.revision()), hold.index()});
}

}  // namespace

absl::Status Sessions::Load(const disk::Database& database) {
  WATCHKV_RETURN_IF_ERROR(LoadRows<internal::Session>(
      database, RowKind::kSession, [this](const internal::Session& row) { return Remember(row); }));
  return LoadRows<Hold>(database, RowKind::kHold, [this](Hold hold) {
    const auto session = sessions_.find(hold.session());
    if (session == sessions_.end()) return absl::DataLossError("the store has lost a session");
    Remember(session->second, std::move(hold));
    return absl::OkStatus();
  });
}

void Sessions::Announce() {
  for (const auto& [id, session] : sessions_) {
    notices_.emplace_back(SessionAttached{id, session.timeout_ms});
    notices_.emplace_back(SessionMoved{id, !session.holds.empty()});
  }
}

absl::Status Sessions::Attach(const internal::Session& row) {
  if (sessions_.size() >= kMaxSessions || Has(row.id())) return Refuse(Refusal::kTooManySessions);
  WATCHKV_RETURN_IF_ERROR(Remember(row));
  PutRow(batch_, RowKey(RowKind::kSession, {row.id()}), row);
  notices_.emplace_back(SessionAttached{row.id(), row.request().ack_timeout_ms()});
  return absl::OkStatus();
}

absl::Status Sessions::Remember(const internal::Session& row) {
  WATCHKV_ASSIGN_OR_RETURN(match::Selection selection, MakeSelection(row.request().selectors()));
  const std::lock_guard lock(mutex_);
  Session& session = sessions_[row.id()];
  session.selection = std::move(selection);
  session.selectors = row.request().selectors();
  session.id = row.id();
  session.owner = row.user();
  session.timeout_ms = row.request().ack_timeout_ms();
  session.filter = FilterOf(row.request());
  matcher_.Add(session);
  return absl::OkStatus();
}

std::optional<std::uint64_t> Sessions::OwnerOf(std::uint64_t session) const {
  const std::lock_guard lock(mutex_);
  const auto found = sessions_.find(session);
  return found == sessions_.end() ? std::nullopt : std::optional(found->second.owner);
}

std::vector<std::uint64_t> Sessions::FindAll(
    absl::FunctionRef<bool(std::uint64_t, const match::Selection&)> test) const {
  std::vector<std::uint64_t> found;
  for (const auto& [id, session] : sessions_) {
    if (test(session.owner, session.selection)) found.push_back(id);
  }
  return found;
}

Sessions::Released Sessions::End(std::uint64_t session, const std::string& reason) {
  std::unique_lock lock(mutex_);
  auto ended = sessions_.extract(session);
  lock.unlock();
  if (!ended) return {};
  matcher_.Remove(ended.mapped());
  DeleteRow(batch_, RowKey(RowKind::kSession, {session}));
  notices_.emplace_back(SessionEnded{session, reason});
  return Release(ended.mapped(), {std::numeric_limits<store::Revision>::max()});
}

Sessions::Released Sessions::Acknowledge(const HoldToken& through) {
  const auto found = sessions_.find(through.session);
  if (found == sessions_.end()) return {};
  Session& session = found->second;
  const std::size_t before = session.holds.size();
  Released released = Release(session, through.change);
  // Repeating an acknowledgement must not buy more time.
  if (session.holds.size() < before) {
    notices_.emplace_back(SessionMoved{session.id, !session.holds.empty()});
  }
  return released;
}

Sessions::Released Sessions::Release(Session& session, store::ChangeId through) {
  Released released;
  for (auto& holds = session.holds; !holds.empty() && ChangeOf(holds.front()) <= through;
       holds.pop_front()) {
    Hold& hold = holds.front();
    DeleteRow(batch_, RowKeyOf(hold));
    --hold_count_;
    const auto on_key = holds_by_key_.find(hold.key());
    on_key->second.erase(std::ranges::find(on_key->second, &hold));
    if (on_key->second.empty()) {
      holds_by_key_.erase(on_key);
      released.keys.push_back(std::move(*hold.mutable_key()));
    }
    if (--holds_by_writer_[hold.first_writer()] == 0) {
      holds_by_writer_.erase(hold.first_writer());
      released.writers.push_back(hold.first_writer());
    }
  }
  return released;
}

std::vector<Ticket> Sessions::WritersFreedBy(const HoldToken& through) const {
  std::vector<Ticket> freed;
  const auto session = sessions_.find(through.session);
  if (session == sessions_.end()) return freed;
  absl::flat_hash_map<Ticket, std::size_t> ended;
  for (const Hold& hold : session->second.holds) {
    if (ChangeOf(hold) > through.change) break;
    const Ticket writer = hold.first_writer();
    if (++ended[writer] == holds_by_writer_.at(writer)) freed.push_back(writer);
  }
  return freed;
}

const Hold* Sessions::FindFresh(const HoldToken& token) const {
  const auto session = sessions_.find(token.session);
  if (session == sessions_.end()) return nullptr;
  const std::deque<Hold>& holds = session->second.holds;
  const auto hold = std::ranges::lower_bound(holds, token.change, {}, ChangeOf);
  const bool fresh = hold != holds.end() && ChangeOf(*hold) == token.change && !hold->stale();
  return fresh ? &*hold : nullptr;
}

absl::Status Sessions::HoldChanges(std::span<const store::Change> changes, const Origin& origin,
                                   store::Reader& reader) {
  if (sessions_.empty()) return absl::OkStatus();
  for (const store::Change& written : changes) {
    const std::string_view key = written.record.key();
    MarkStale(key, origin.hold);
    store::Change change = written;
    for (Session* session : matcher_.FindAll<Session>(key)) {
      if (session->filter.NeedsPrevious(change)) {
        WATCHKV_ASSIGN_OR_RETURN(change.previous, reader.Get(key, change.id.revision - 1));
      }
      if (session->id == change.author || !session->filter.Passes(change)) continue;
      if (session->holds.empty()) notices_.emplace_back(SessionMoved{session->id, true});
      Hold hold;
      hold.set_session(session->id);
      hold.set_revision(change.id.revision);
      hold.set_index(change.id.index);
      hold.set_key(key.data(), key.size());
      hold.set_first_writer(origin.first_writer);
      hold.set_depth(origin.depth);
      Save(hold);
      Remember(*session, std::move(hold));
    }
  }
  return absl::OkStatus();
}

void Sessions::MarkStale(std::string_view key, const Hold* except) {
  const auto on_key = holds_by_key_.find(key);
  if (on_key == holds_by_key_.end()) return;
  for (Hold* hold : on_key->second) {
    if (hold == except || hold->stale()) continue;
    hold->set_stale(true);
    Save(*hold);
  }
}

void Sessions::Remember(Session& session, Hold hold) {
  Hold& kept = session.holds.emplace_back(std::move(hold));
  holds_by_key_[kept.key()].push_back(&kept);
  ++holds_by_writer_[kept.first_writer()];
  ++hold_count_;
}

void Sessions::Save(const Hold& hold) { PutRow(batch_, RowKeyOf(hold), hold); }

std::optional<std::string> Sessions::FirstHeldIn(std::span<const KeyRange> footprint) const {
  for (const KeyRange& range : footprint) {
    const auto held = holds_by_key_.lower_bound(range.begin);
    if (held != holds_by_key_.end() && range.EndsAfter(held->first)) return held->first;
  }
  return std::nullopt;
}

bool Sessions::HoldsAnyIn(std::span<const KeyRange> footprint, std::uint64_t session) const {
  for (const KeyRange& range : footprint) {
    for (auto held = holds_by_key_.lower_bound(range.begin);
         held != holds_by_key_.end() && range.EndsAfter(held->first); ++held) {
      if (std::ranges::count(held->second, session, &Hold::session) > 0) return true;
    }
  }
  return false;
}

absl::Status Sessions::CheckRoomFor(std::span<const KeyRange> footprint) const {
  if (hold_count_ < kMaxHolds) return absl::OkStatus();
  bool watched = false;
  for (const KeyRange& range : footprint) {
    matcher_.FindOverlapping(range, [&watched](const match::Subscriber&) { watched = true; });
  }
  return watched ? Refuse(Refusal::kTooManyHolds) : absl::OkStatus();
}

}  // namespace watchkv::state
