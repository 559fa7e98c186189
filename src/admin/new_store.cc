#include "admin/new_store.h"

#include "disk/meta.h"
#include "state/auth.h"
#include "state/leases.h"
#include "state/rows.h"

namespace watchkv::admin {
namespace {

using state::RowKind;

constexpr std::size_t kBatchBytes = 1 << 20;
constexpr std::size_t kBytesPerRow = 64;
// No entry has the index 0.
constexpr state::Ticket kBeforeTheLog = state::FirstTicketOf(0) + 1;

}  // namespace

store::Record RecordOf(const mvccpb::KeyValue& record) {
  return store::Record({.key = record.key(),
                        .create_revision = record.create_revision(),
                        .mod_revision = record.mod_revision(),
                        .version = record.version(),
                        .value = record.value(),
                        .lease = record.lease()});
}

Result<std::unique_ptr<NewStore>> NewStore::Create(const Destination& destination,
                                                   std::string_view data) {
  WATCHKV_ASSIGN_OR_RETURN(
      const auto cluster, node::InitialCluster::Parse(destination.initial_cluster, destination.name,
                                                      destination.initial_advertise_peer_urls,
                                                      destination.initial_cluster_token));
  WATCHKV_ASSIGN_OR_RETURN(disk::DataFolder folder,
                           disk::DataFolder::OpenToFill(destination.data_dir));
  WATCHKV_ASSIGN_OR_RETURN(auto database,
                           disk::Database::Open(folder.store_path(), /*create=*/true));
  return std::unique_ptr<NewStore>(
      new NewStore(std::move(folder), std::move(database), cluster.Found(data)));
}

NewStore::NewStore(disk::DataFolder folder, std::unique_ptr<disk::Database> database,
                   node::Founding founding)
    : folder_(std::move(folder)), database_(std::move(database)), founding_(std::move(founding)) {}

absl::Status NewStore::AddChange(const mvccpb::KeyValue& record, std::uint32_t index,
                                 std::uint64_t author) {
  const store::Change change{
      .id = {record.mod_revision(), index}, .record = RecordOf(record), .author = author};
  store::ChangeLog::Add(batch_, change);
  return Added(change.record.size());
}

absl::Status NewStore::AddLease(std::int64_t id, std::int64_t ttl_seconds) {
  internal::Lease row;
  row.set_id(id);
  row.set_ttl_seconds(ttl_seconds);
  row.set_grant(kBeforeTheLog);
  state::PutRow(batch_, state::RowKeyOfLease(id), row);
  return Added(0);
}

absl::Status NewStore::AddObserver(const internal::Observer& row) {
  state::PutRow(batch_, state::RowKey(RowKind::kObserver, {row.id()}), row);
  return Added(row.ByteSizeLong());
}

absl::Status NewStore::AddDirtyKey(internal::DirtyKey row) {
  row.set_generation(kBeforeTheLog);
  row.set_row(++dirty_keys_);
  state::PutRow(batch_, state::RowKey(RowKind::kDirtyKey, {row.observer(), row.row()}), row);
  return Added(row.ByteSizeLong());
}

absl::Status NewStore::AddRole(const authpb::Role& role) {
  state::PutRow(batch_, state::RowKeyOfRole(role.name()), role);
  return Added(role.ByteSizeLong());
}

absl::Status NewStore::AddUser(authpb::User user) {
  std::sort(user.mutable_roles()->begin(), user.mutable_roles()->end());
  internal::User row;
  row.set_id(++users_);
  *row.mutable_account() = std::move(user);
  state::PutRow(batch_, state::RowKeyOfUser(row.account().name()), row);
  return Added(row.ByteSizeLong());
}

absl::Status NewStore::SetAuth(bool enabled, std::uint64_t revision) {
  internal::AuthSettings row;
  row.set_enabled(enabled);
  // The next user's id comes from it.
  row.set_revision(std::max(revision, users_ + 1));
  state::PutRow(batch_, state::RowKey(RowKind::kAuthSettings), row);
  return Added(0);
}

Result<store::Record> NewStore::Load(store::ChangeId id) {
  if (batch_bytes_ > 0) WATCHKV_RETURN_IF_ERROR(Write());
  return store::ChangeLog(*database_).Load(id);
}

absl::Status NewStore::Finish(store::RevisionWindow window, store::Revision jump_to) {
  if (founding_.members.members_size() > 1) {
    founding_.members.set_revision_after_restore(jump_to);
  } else if (jump_to != 0) {
    window = {jump_to, jump_to};
  }
  internal::RevisionWindow stored;
  stored.set_current(window.current);
  stored.set_compacted(window.compacted);
  disk::PutMeta(batch_, stored);
  WATCHKV_RETURN_IF_ERROR(Write());
  return node::FoundStore(folder_, *database_, founding_);
}

absl::Status NewStore::Added(std::size_t bytes) {
  batch_bytes_ += bytes + kBytesPerRow;
  return batch_bytes_ < kBatchBytes ? absl::OkStatus() : Write();
}

absl::Status NewStore::Write() {
  batch_bytes_ = 0;
  return batch_.Write();
}

}  // namespace watchkv::admin
