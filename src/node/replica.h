#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/histogram.h"
#include "disk/data_folder.h"
#include "replication/consensus.h"
#include "state/machine.h"
#include "store/store.h"

namespace watchkv::node {

// For metrics.
struct WriteStats {
  Histogram log_syncs;
  Histogram store_commits;
  Counter puts;
  Counter deletes;
  std::atomic<std::uint64_t> pending = 0;
  std::atomic<std::uint64_t> failed = 0;
};

// One data folder, open: the log, the store, and the order in which they may be written.
// For one thread. After a failure, write no more.
class Replica {
 public:
  struct Options {
    disk::Path data_dir;
    // Recorded as this member's address when the folder is new.
    std::string peer_url;
    std::size_t cache_bytes;
  };

  struct Applied {
    // Of the entry's first command; the others follow.
    state::Ticket first_ticket = 0;
    state::Effects effects;
    std::shared_ptr<const store::ChangeBatch> changes;
  };

  // Returns once everything in the log has been applied.
  static Result<std::unique_ptr<Replica>> Open(const Options& options);

  // Syncs the commands to the log as one entry, then applies them and shows them to readers.
  Result<Applied> Write(std::string commands);
  // Those that Write would give, but that need not wait for its sync.
  std::vector<state::Answer> TakeRepliesAheadOf(std::string_view commands) {
    return machine_->TakeRepliesAheadOf(commands);
  }
  bool has_waiting_writes() const { return machine_->has_waiting_writes(); }
  // Lets go of the log that the store has flushed. A busy server keeps some files for reuse.
  absl::Status TrimLog(bool busy);

  // What a new holder of the clocks and the queues needs to be told.
  std::vector<state::Notice> Announce() { return machine_->Announce(); }

  // These are safe from any thread.
  store::Store& store() { return *store_; }
  const disk::Database& database() const { return *database_; }
  const disk::Path& data_dir() const { return folder_.path(); }
  const state::Machine& machine() const { return *machine_; }
  const state::Leases& leases() const { return machine_->leases(); }
  std::uint64_t dirty_key_bytes() const { return machine_->dirty_key_bytes(); }
  const state::Alarms& alarms() const { return machine_->alarms(); }
  WriteStats& stats() { return stats_; }
  std::uint64_t applied_index() const { return applied_index_; }
  const internal::Identity& identity() const { return identity_; }
  std::uint64_t term() const { return consensus_->term(); }

 private:
  explicit Replica(disk::DataFolder folder) : folder_(std::move(folder)) {}

  absl::Status Load(const Options& options);
  absl::Status Initialize(const std::string& peer_url);
  Result<Applied> Apply(std::string_view commands, state::Audience audience);

  disk::DataFolder folder_;
  std::unique_ptr<disk::Database> database_;
  std::optional<disk::Batch> batch_;
  internal::Identity identity_;
  std::unique_ptr<replication::Consensus> consensus_;
  std::unique_ptr<store::Store> store_;
  std::optional<state::Machine> machine_;
  std::atomic<std::uint64_t> applied_index_ = 0;
  WriteStats stats_;
};

}  // namespace watchkv::node
