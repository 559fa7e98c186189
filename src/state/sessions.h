#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "disk/database.h"
#include "match/matcher.h"
#include "state/effects.h"
#include "state/hold_token.h"
#include "store/reader.h"

namespace watchkv::state {

// The sync sessions, and the changes that each has yet to acknowledge. A change that is not
// acknowledged holds its key, and the reply to the write that began its chain.
class Sessions {
 public:
  static constexpr std::size_t kMaxSessions = 16 << 10;
  // Past this, a write that would add to them is refused.
  static constexpr std::size_t kMaxHolds = 1 << 20;

  // On whose account a revision is written.
  struct Origin {
    Ticket first_writer = 0;
    std::uint32_t depth = 0;
    // For an observer's own write: the hold whose token it bears.
    const internal::Hold* hold = nullptr;
  };

  // What the end of some holds has set free.
  struct Released {
    std::vector<std::string> keys;
    std::vector<Ticket> writers;
  };

  Sessions(disk::Batch& batch, std::vector<Notice>& notices) : batch_(batch), notices_(notices) {}

  absl::Status Load(const disk::Database& database);
  // Gives the notices that would have led to the state of now.
  void Announce();

  absl::Status Attach(const internal::Session& row);
  bool Has(std::uint64_t session) const { return sessions_.contains(session); }
  // The id of its user, or nothing if there is no such session. Safe from any thread.
  std::optional<std::uint64_t> OwnerOf(std::uint64_t session) const;
  std::vector<std::uint64_t> FindAll(
      absl::FunctionRef<bool(std::uint64_t owner, const match::Selection&)> test) const;
  // For these two, an unknown session releases nothing.
  Released End(std::uint64_t session, const std::string& reason);
  Released Acknowledge(const HoldToken& through);

  // The writers that Acknowledge would release.
  std::vector<Ticket> WritersFreedBy(const HoldToken& through) const;
  // Null if the hold is over, or its key has changed.
  const internal::Hold* FindFresh(const HoldToken& token) const;
  // Holds a revision's changes for the sessions that will be sent them.
  absl::Status HoldChanges(std::span<const store::Change> changes, const Origin& origin,
                           store::Reader& reader);

  bool holding() const { return hold_count_ > 0; }
  bool HoldsReplyOf(Ticket writer) const { return holds_by_writer_.contains(writer); }
  std::optional<std::string> FirstHeldIn(std::span<const KeyRange> footprint) const;
  bool HoldsAnyIn(std::span<const KeyRange> footprint, std::uint64_t session) const;
  // Fails if there are too many holds, and a write to `footprint` might make more.
  absl::Status CheckRoomFor(std::span<const KeyRange> footprint) const;

 private:
  friend class SessionReport;

  struct Session : match::Subscriber {
    // As they were asked for.
    google::protobuf::RepeatedPtrField<v1::Selector> selectors;
    std::uint64_t id = 0;
    std::uint64_t owner = 0;
    std::uint32_t timeout_ms = 0;
    store::ChangeFilter filter;
    // Oldest first.
    std::deque<internal::Hold> holds;
  };

  absl::Status Remember(const internal::Session& row);
  void Remember(Session& session, internal::Hold hold);
  void Save(const internal::Hold& hold);
  void MarkStale(std::string_view key, const internal::Hold* except);
  Released Release(Session& session, store::ChangeId through);

  disk::Batch& batch_;
  std::vector<Notice>& notices_;
  // Held to add or remove a session, and by other threads.
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Session> sessions_;
  match::Matcher matcher_;
  absl::btree_map<std::string, absl::InlinedVector<internal::Hold*, 1>, std::less<>> holds_by_key_;
  absl::flat_hash_map<Ticket, std::size_t> holds_by_writer_;
  std::size_t hold_count_ = 0;
};

}  // namespace watchkv::state
