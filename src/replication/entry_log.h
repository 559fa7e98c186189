#pragma once

#include <deque>
#include <memory>

#include "replication/membership.h"
#include "replication/raft_log.h"

namespace watchkv::replication {

using Entry = internal::LogFrame::Entry;
using Position = internal::AppliedPosition;

// Raft's log by index, with its term and vote. Changes gather in memory until Sync writes them as
// one frame. Only the newest entries' data stays in memory. For one thread.
class EntryLog {
 public:
  // Writes the log of a store that is at `start` into an empty folder.
  static absl::Status Create(const disk::Path& folder, const Position& start);
  // Fails unless the log goes on from where the store is. `installed` says that the store has just
  // come from a leader, so that what the log holds may be of no use.
  static Result<EntryLog> Open(const disk::Path& folder, const Position& applied, bool installed,
                               std::uint64_t file_bytes);
  // Checks as Open does, and changes nothing.
  static Result<RaftLog::Survey> Inspect(
      const disk::Path& folder, const Position& applied, bool installed,
      absl::FunctionRef<absl::Status(const internal::LogFrame&)> visit);

  // The log is empty if first is past last.
  Index first() const { return first_; }
  Index last() const { return first_ + slots_.size() - 1; }
  Index synced() const { return synced_; }
  // Zero if it is not known.
  Term TermAt(Index index) const;
  Entry::Type TypeAt(Index index) const { return At(index).type; }
  // Valid until the next call that is not const.
  Result<const Entry*> Load(Index index);

  // About what the entries from `index` on take.
  std::uint64_t BytesFrom(Index index) const;
  // The first index from which the entries take no more than that.
  Index FirstWithin(std::uint64_t bytes) const;

  Term term() const { return term_; }
  MemberId voted_for() const { return voted_for_; }
  void SetVote(Term term, MemberId voted_for);
  bool vote_synced() const { return vote_synced_; }
  // Written with the next frame, so that a restart can apply that far before it finds a leader.
  Index commit() const { return commit_; }
  void RaiseCommit(Index index) { commit_ = std::max(commit_, index); }

  void Append(Entry entry);
  // Removes the entries from `index` on.
  void Cut(Index index);
  // Removes them all: the store now has everything up to `position`.
  void Restart(const Position& position);

  bool needs_sync() const { return synced_ < last() || !vote_synced_ || restarts_; }
  absl::Status Sync();

  // Nobody will ask for the entries before `index`.
  void ForgetBefore(Index index);
  // Lets go of the files whose entries are forgotten, and in the store on disk.
  absl::Status TrimFiles(Index flushed, std::size_t spares);
  std::size_t live_files() const { return files_->live_segments(); }

 private:
  struct Slot {
    Term term;
    Entry::Type type;
    // Of all the entries before it, ever.
    std::uint64_t bytes_before;
    RaftLog::Place place;
    // Null once it has to be read back.
    std::unique_ptr<Entry> entry;
  };

  EntryLog() = default;

  const Slot& At(Index index) const { return slots_[index - first_]; }
  Slot& At(Index index) { return slots_[index - first_]; }
  absl::Status Replay(internal::LogFrame& frame, RaftLog::Place place, const Position& applied);
  absl::Status Join(const disk::Path& folder, const Position& applied, bool installed);
  void DropOldData();

  std::optional<RaftLog> files_;
  std::deque<Slot> slots_;
  Index first_ = 1;
  // Of the entry before the first, or zero.
  Term term_before_ = 0;
  std::uint64_t total_bytes_ = 0;
  Index synced_ = 0;
  // The entries from here on are in memory.
  Index first_in_memory_ = 1;
  Index commit_ = 0;
  Term term_ = 0;
  MemberId voted_for_ = 0;
  bool vote_synced_ = true;
  bool restarts_ = false;
  bool replayed_any_ = false;
  // The frame that Load read last.
  internal::LogFrame read_frame_;
  std::optional<RaftLog::Place> read_place_;
};

}  // namespace watchkv::replication
