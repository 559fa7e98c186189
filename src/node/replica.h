#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "disk/data_folder.h"
#include "node/entry_parts.h"
#include "node/founding.h"
#include "node/write_stats.h"
#include "replication/consensus.h"
#include "state/machine.h"
#include "store/store.h"

namespace watchkv::node {

// One data folder, open: the log, the store, and the order in which they may be written.
// For one thread. After a failure, write no more.
class Replica {
 public:
  struct Options {
    disk::Path data_dir;
    // Called if the folder is new.
    std::function<Result<Founding>()> found;
    std::size_t cache_bytes;
    replication::Consensus::Options consensus;
  };

  // Those on this member who wait for an entry's replies.
  class Audience {
   public:
    // Before its commands are applied.
    virtual void OnPart(const Part& part, state::Ticket first) = 0;
    virtual bool Awaits(state::Ticket ticket) const = 0;

   protected:
    ~Audience() = default;
  };

  struct Applied {
    std::size_t entry_bytes = 0;
    state::Effects effects;
    std::shared_ptr<const store::ChangeBatch> changes;
  };

  // Returns once everything that the log knows to be committed has been applied.
  static Result<std::unique_ptr<Replica>> Open(const Options& options);
  // What a store says of itself.
  static Result<replication::Consensus::Stored> ReadStored(const disk::Database& database);

  replication::Consensus& consensus() { return *consensus_; }
  // Applies the next committed entry, and shows it to readers.
  Result<Applied> ApplyNext(Audience& audience);
  // The replies that these commands will release, and that need not wait for their sync.
  std::vector<state::Answer> TakeRepliesAheadOf(std::string_view commands) {
    return machine_->TakeRepliesAheadOf(commands);
  }
  bool has_waiting_writes() const { return machine_->has_waiting_writes(); }
  // Lets go of the log that nobody needs. A busy server keeps some files for reuse.
  absl::Status TrimLog(bool busy);
  // What a new holder of the clocks and the queues needs to be told.
  std::vector<state::Notice> Announce() { return machine_->Announce(); }

  // Checks the checkpoint in the folder's incoming path, and makes it this member's. From any
  // thread.
  Result<replication::Consensus::Stored> Stage() const;
  // Puts that in place of the store. No other thread may be using the replica, though references
  // to the store and the machine stay good. A failure halfway ends the process.
  absl::Status InstallStaged(replication::Index index);

  // These are safe from any thread.
  store::Store& store() { return *store_; }
  const disk::Database& database() const { return *database_; }
  const disk::DataFolder& folder() const { return folder_; }
  const disk::Path& data_dir() const { return folder_.path(); }
  const state::Machine& machine() const { return *machine_; }
  const state::Leases& leases() const { return machine_->leases(); }
  std::uint64_t dirty_key_bytes() const { return machine_->dirty_key_bytes(); }
  const state::Alarms& alarms() const { return machine_->alarms(); }
  WriteStats& stats() { return stats_; }
  const internal::Identity& identity() const { return identity_; }

 private:
  Replica(disk::DataFolder folder, std::size_t cache_bytes)
      : folder_(std::move(folder)), cache_bytes_(cache_bytes) {}

  absl::Status Load(const Options& options);
  absl::Status LoadState();

  disk::DataFolder folder_;
  const std::size_t cache_bytes_;
  std::unique_ptr<disk::Database> database_;
  std::optional<disk::Batch> batch_;
  internal::Identity identity_;
  std::unique_ptr<replication::Consensus> consensus_;
  std::optional<store::Store> store_;
  std::optional<state::Machine> machine_;
  WriteStats stats_;
};

}  // namespace watchkv::node
