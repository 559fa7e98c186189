#include "node/replica.h"

#include <fmt/core.h>

#include "base/log.h"
#include "disk/meta.h"

namespace watchkv::node {
namespace {

using replication::Consensus;
using replication::Entry;
using replication::Position;

constexpr std::size_t kSpareFiles = 4;
// Commands that change little, such as failed comparisons, fill the log but not the memtable.
constexpr std::size_t kFilesThatForceAFlush = 12;

// After a restart, nobody is waiting.
class EmptyAudience final : public Replica::Audience {
  void OnPart(const Part&, state::Ticket) override {}
  bool Awaits(state::Ticket) const override { return false; }
};

}  // namespace

Result<std::unique_ptr<Replica>> Replica::Open(const Options& options) {
  WATCHKV_ASSIGN_OR_RETURN(disk::DataFolder folder, disk::DataFolder::Open(options.data_dir));
  std::unique_ptr<Replica> replica(new Replica(std::move(folder), options.cache_bytes));
  WATCHKV_RETURN_IF_ERROR(replica->Load(options));
  return replica;
}

Result<Consensus::Stored> Replica::ReadStored(const disk::Database& database) {
  Consensus::Stored stored;
  WATCHKV_ASSIGN_OR_RETURN(stored.position, disk::GetMeta<Position>(database));
  WATCHKV_ASSIGN_OR_RETURN(stored.membership, disk::GetMeta<replication::Membership>(database));
  WATCHKV_ASSIGN_OR_RETURN(const auto installed, disk::GetMeta<internal::Installed>(database));
  stored.installed = installed.index() != 0 && installed.index() == stored.position.index();
  if (!replication::IsWellFormed(stored.membership)) {
    return absl::DataLossError("the store has lost its list of members");
  }
  return stored;
}

absl::Status Replica::Load(const Options& options) {
  WATCHKV_ASSIGN_OR_RETURN(database_, disk::Database::Open(folder_.store_path(), folder_.fresh()));
  if (folder_.fresh()) {
    WATCHKV_ASSIGN_OR_RETURN(const Founding founding, options.found());
    WATCHKV_RETURN_IF_ERROR(FoundStore(folder_, *database_, founding));
  }
  WATCHKV_ASSIGN_OR_RETURN(identity_, disk::GetMeta<internal::Identity>(*database_));
  if (identity_.member_id() == 0) return absl::DataLossError("the store has lost its identity");
  WATCHKV_ASSIGN_OR_RETURN(Consensus::Stored stored, ReadStored(*database_));
  WATCHKV_ASSIGN_OR_RETURN(consensus_, Consensus::Open(folder_.log_path(), identity_.member_id(),
                                                       std::move(stored), options.consensus));
  WATCHKV_RETURN_IF_ERROR(LoadState());
  WATCHKV_RETURN_IF_ERROR(folder_.RemoveLeftovers());
  if (consensus_->needs_sync()) WATCHKV_RETURN_IF_ERROR(consensus_->Sync());
  stats_.applied_index = consensus_->position().index();
  for (EmptyAudience nobody; consensus_->has_committed();) {
    WATCHKV_RETURN_IF_ERROR(ApplyNext(nobody).status());
  }
  return TrimLog(/*busy=*/false);
}

absl::Status Replica::LoadState() {
  batch_.emplace(*database_);
  WATCHKV_ASSIGN_OR_RETURN(store::Store::Loaded loaded,
                           store::Store::Load(*database_, cache_bytes_));
  store_.emplace(std::move(loaded));
  machine_.emplace(store_->writer(), *batch_);
  return machine_->Load(*database_);
}

Result<Replica::Applied> Replica::ApplyNext(Audience& audience) {
  const store::Revision compacted = store_->writer().reader().window().compacted;
  WATCHKV_ASSIGN_OR_RETURN(const Entry* entry, consensus_->TakeCommitted());
  const Position& position = consensus_->position();
  Applied applied{.entry_bytes = entry->data().size()};
  if (entry->type() == Entry::MEMBERSHIP) {
    disk::PutMeta(*batch_, consensus_->applied_membership());
    store_->writer().JumpTo(consensus_->applied_membership().revision_after_restore());
  } else {
    std::string_view commands = entry->data();
    const auto parts = entry->type() == Entry::COMMANDS ? TakeParts(commands) : Parts();
    if (!parts) return absl::DataLossError("the log holds an entry that makes no sense");
    state::Ticket ticket = state::FirstTicketOf(position.index());
    for (const Part& part : *parts)
      audience.OnPart(part, std::exchange(ticket, ticket + part.count));
    const auto awaited = [&audience](state::Ticket one) { return audience.Awaits(one); };
    WATCHKV_ASSIGN_OR_RETURN(applied.effects, machine_->Apply(position.index(), commands, awaited));
  }
  // Written apart from the data, a crash in between would skip this entry or apply it twice.
  disk::PutMeta(*batch_, position);
  const auto started = std::chrono::steady_clock::now();
  WATCHKV_ASSIGN_OR_RETURN(applied.changes, store_->writer().Commit(*batch_));
  stats_.store_commits.Add(std::chrono::steady_clock::now() - started);
  for (const store::Change& change : applied.changes->changes) {
    (change.deleted ? stats_.deletes : stats_.puts).Add();
  }
  stats_.applied_index = position.index();
  if (applied.changes->window.compacted != compacted) store_->compactor().Wake();
  return applied;
}

absl::Status Replica::TrimLog(bool busy) {
  WATCHKV_ASSIGN_OR_RETURN(const auto flushed,
                           disk::GetMeta<Position>(*database_, disk::MetaView::kFlushed));
  WATCHKV_RETURN_IF_ERROR(consensus_->Trim(flushed.index(), busy ? kSpareFiles : 0));
  const replication::EntryLog& log = consensus_->log();
  // Flushing does nothing for files that another member needs.
  if (log.live_files() > (busy ? kFilesThatForceAFlush : 1) && flushed.index() + 1 < log.first()) {
    database_->StartFlush();
  }
  return absl::OkStatus();
}

Result<Consensus::Stored> Replica::Stage() const {
  WATCHKV_ASSIGN_OR_RETURN(const auto staged,
                           disk::Database::Open(folder_.incoming_path(), /*create=*/false));
  WATCHKV_RETURN_IF_ERROR(staged->VerifyChecksums());
  WATCHKV_ASSIGN_OR_RETURN(Consensus::Stored stored, ReadStored(*staged));
  internal::Installed installed;
  installed.set_index(stored.position.index());
  disk::Batch batch(*staged);
  disk::PutMeta(batch, identity_);
  disk::PutMeta(batch, installed);
  WATCHKV_RETURN_IF_ERROR(batch.Write());
  WATCHKV_RETURN_IF_ERROR(staged->Flush());
  return stored;
}

absl::Status Replica::InstallStaged(replication::Index index) {
  WATCHKV_RETURN_IF_ERROR(folder_.AdoptIncoming(index));
  WATCHKV_ASSIGN_OR_RETURN(auto database,
                           disk::Database::Open(folder_.store_path(), /*create=*/false));
  // The old index goes first, so that the two never need memory together.
  machine_.reset();
  store_.reset();
  batch_.reset();
  database_->Abandon();
  database_ = std::move(database);
  if (const absl::Status loaded = LoadState(); !loaded.ok()) {
    LogError("cannot load the leader's checkpoint: " + std::string(loaded.message()));
    std::_Exit(EXIT_FAILURE);
  }
  stats_.applied_index = index;
  stats_.checkpoints_installed.Add();
  LogInfo(fmt::format("installed a checkpoint at revision {}", store_->window().current));
  return folder_.RemoveOldStores();
}

}  // namespace watchkv::node
