#include "admin/copy.h"

#include "base/key_range.h"
#include "base/wire.h"

namespace watchkv::admin {
namespace {

constexpr disk::Table kIndex = disk::Table::kState;
constexpr std::size_t kCopyBatchBytes = 256 << 10;
constexpr std::size_t kIdsAtOnce = 4096;

}  // namespace

Result<std::unique_ptr<Copy>> Copy::Create(const Destination& destination) {
  WATCHKV_ASSIGN_OR_RETURN(auto store, NewStore::Create(destination));
  std::unique_ptr<Copy> copy(new Copy(std::move(store)));
  WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(copy->index_path()));
  WATCHKV_ASSIGN_OR_RETURN(copy->index_, disk::Database::Open(copy->index_path(), /*create=*/true));
  copy->batch_.emplace(*copy->index_);
  return copy;
}

absl::Status Copy::Add(const mvccpb::KeyValue& record, std::uint32_t index) {
  WATCHKV_RETURN_IF_ERROR(store_->AddChange(record, index, /*author=*/0));
  if (record.version() == 0) {
    batch_->Delete(kIndex, record.key());
  } else {
    std::string id;
    wire::AppendVarint(id, record.mod_revision());
    wire::AppendVarint(id, index);
    batch_->Put(kIndex, record.key(), id);
  }
  batch_bytes_ += record.key().size() + sizeof(store::ChangeId);
  if (batch_bytes_ < kCopyBatchBytes) return absl::OkStatus();
  batch_bytes_ = 0;
  return batch_->Write();
}

Result<store::Record> Copy::ReadNext() {
  if (ids_.empty()) WATCHKV_RETURN_IF_ERROR(ReadMoreIds());
  if (ids_.empty()) return store::Record();
  const store::ChangeId id = ids_.front();
  ids_.pop_front();
  return store_->Load(id);
}

absl::Status Copy::ReadMoreIds() {
  WATCHKV_RETURN_IF_ERROR(batch_->Write());
  const auto take = [this](std::string_view key, std::string_view id) {
    const auto revision = static_cast<store::Revision>(wire::TakeVarint(id).value_or(0));
    ids_.push_back({revision, static_cast<std::uint32_t>(wire::TakeVarint(id).value_or(0))});
    next_key_ = KeyAfter(key);
    return ids_.size() < kIdsAtOnce;
  };
  return index_->Scan(kIndex, std::string(next_key_), take);
}

absl::Status Copy::Finish(store::RevisionWindow window) {
  batch_.reset();
  index_.reset();
  WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(index_path()));
  return store_->Finish(window);
}

}  // namespace watchkv::admin
