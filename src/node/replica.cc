#include "node/replica.h"

#include "base/check.h"
#include "disk/meta.h"
#include "node/founding.h"

namespace watchkv::node {
namespace {

using internal::AppliedPosition;
using replication::Consensus;

constexpr std::size_t kSpareSegments = 4;
// Commands that change little, such as failed comparisons, fill the log but not the memtable.
constexpr std::size_t kSegmentsThatForceAFlush = 12;

}  // namespace

Result<std::unique_ptr<Replica>> Replica::Open(const Options& options) {
  WATCHKV_ASSIGN_OR_RETURN(disk::DataFolder folder, disk::DataFolder::Open(options.data_dir));
  std::unique_ptr<Replica> replica(new Replica(std::move(folder)));
  WATCHKV_RETURN_IF_ERROR(replica->Load(options));
  return replica;
}

absl::Status Replica::Load(const Options& options) {
  WATCHKV_ASSIGN_OR_RETURN(database_, disk::Database::Open(folder_.store_path(), folder_.fresh()));
  batch_.emplace(*database_);
  if (folder_.fresh()) WATCHKV_RETURN_IF_ERROR(Initialize(options.peer_url));

  WATCHKV_ASSIGN_OR_RETURN(identity_, disk::GetMeta<internal::Identity>(*database_));
  if (identity_.member_id() == 0) return absl::DataLossError("the store has lost its identity");
  WATCHKV_ASSIGN_OR_RETURN(const auto applied, disk::GetMeta<AppliedPosition>(*database_));
  WATCHKV_ASSIGN_OR_RETURN(consensus_,
                           Consensus::Open(folder_.log_path(), identity_.member_id(), applied));
  WATCHKV_ASSIGN_OR_RETURN(store_, store::Store::Open(*database_, options.cache_bytes));
  machine_.emplace(store_->writer(), *batch_);
  WATCHKV_RETURN_IF_ERROR(machine_->Load(*database_));
  while (const auto commands = consensus_->TakeCommitted()) {
    WATCHKV_RETURN_IF_ERROR(Apply(*commands, state::Audience::kNobody).status());
  }
  return TrimLog(/*busy=*/false);
}

absl::Status Replica::Initialize(const std::string& peer_url) {
  return FoundStore(folder_, *database_, peer_url);
}

Result<Replica::Applied> Replica::Write(std::string commands) {
  const auto started = std::chrono::steady_clock::now();
  WATCHKV_RETURN_IF_ERROR(consensus_->Propose(std::move(commands)));
  stats_.log_syncs.Add(std::chrono::steady_clock::now() - started);
  // A lone member's own sync is the quorum.
  const std::optional<std::string> committed = consensus_->TakeCommitted();
  WATCHKV_CHECK(committed.has_value());
  return Apply(*committed, state::Audience::kCallers);
}

Result<Replica::Applied> Replica::Apply(std::string_view commands, state::Audience audience) {
  const store::Revision compacted = store_->writer().reader().window().compacted;
  const std::uint64_t index = consensus_->position().index();
  Applied applied{.first_ticket = state::FirstTicketOf(index)};
  WATCHKV_ASSIGN_OR_RETURN(applied.effects, machine_->Apply(index, commands, audience));
  // Written apart from the data, a crash in between would skip this entry or apply it twice.
  disk::PutMeta(*batch_, consensus_->position());
  const auto started = std::chrono::steady_clock::now();
  WATCHKV_ASSIGN_OR_RETURN(applied.changes, store_->writer().Commit(*batch_));
  stats_.store_commits.Add(std::chrono::steady_clock::now() - started);
  for (const store::Change& change : applied.changes->changes) {
    (change.deleted ? stats_.deletes : stats_.puts).Add();
  }
  applied_index_ = index;
  if (applied.changes->window.compacted != compacted) store_->compactor().Wake();
  return applied;
}

absl::Status Replica::TrimLog(bool busy) {
  WATCHKV_ASSIGN_OR_RETURN(const auto flushed,
                           disk::GetMeta<AppliedPosition>(*database_, disk::MetaView::kFlushed));
  WATCHKV_RETURN_IF_ERROR(consensus_->Trim(flushed, busy ? kSpareSegments : 0));
  const std::size_t tolerated = busy ? kSegmentsThatForceAFlush : 1;
  if (consensus_->live_segments() > tolerated) database_->StartFlush();
  return absl::OkStatus();
}

}  // namespace watchkv::node
