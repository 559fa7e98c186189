#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "replication/raft_log.h"

struct raft;
struct raft_event;

namespace watchkv::replication {

// libraft and its log, for a cluster of one member. For one thread.
// After any failure, nothing more may be proposed.
class Consensus {
 public:
  // Writes the log of a new cluster into an empty folder.
  static absl::Status Bootstrap(const disk::Path& folder, std::uint64_t member_id,
                                const std::string& peer_url);

  // Takes the lead. The entries after `applied` then come from TakeCommitted.
  static Result<std::unique_ptr<Consensus>> Open(const disk::Path& folder, std::uint64_t member_id,
                                                 const internal::AppliedPosition& applied);
  ~Consensus();

  // Adds one entry to the log, and syncs it.
  absl::Status Propose(std::string commands);

  // The commands of the next committed entry; empty for an entry that is Raft's own.
  std::optional<std::string> TakeCommitted();
  // Where the last entry taken is. Store it together with that entry's effects.
  const internal::AppliedPosition& position() const { return position_; }

  // The store has everything up to `flushed` on disk, so the log can let go of it.
  absl::Status Trim(const internal::AppliedPosition& flushed, std::size_t spare_segments);
  std::size_t live_segments() const { return log_->live_segments(); }

  std::uint64_t term() const { return term_; }

 private:
  using Entry = internal::LogFrame::Entry;

  Consensus(std::uint64_t member_id, const internal::AppliedPosition& applied);

  absl::Status Recover(const disk::Path& folder);
  absl::Status Start();
  absl::Status Submit(Entry entry);
  internal::LogFrame NextFrame() const;
  void Step(raft_event& event);

  const std::uint64_t member_id_;
  std::unique_ptr<raft> raft_;
  std::optional<RaftLog> log_;
  std::uint64_t term_ = 0;
  internal::AppliedPosition position_;
  // The entries after position_.
  std::deque<Entry> untaken_;
  std::uint64_t trimmed_index_;
};

}  // namespace watchkv::replication
