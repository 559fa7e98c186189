#pragma once

#include <deque>
#include <optional>

#include "admin/new_store.h"

namespace watchkv::admin {

// A migration's new store, with an index of its current keys so that it can be read back in key
// order. Unlike a server's, this index is on disk, in a folder that goes before the store is ready.
class Copy {
 public:
  static Result<std::unique_ptr<Copy>> Create(const Destination& destination);

  NewStore& store() { return *store_; }

  // Version 0 is a deletion. A key's changes must come in order; a run of them may come again.
  absl::Status Add(const mvccpb::KeyValue& record, std::uint32_t index);

  // Gives the current keys one by one, in order, and then null. Add nothing after the first.
  Result<store::Record> ReadNext();

  absl::Status Finish(store::RevisionWindow window);

 private:
  explicit Copy(std::unique_ptr<NewStore> store) : store_(std::move(store)) {}

  disk::Path index_path() const { return store_->path() / "migration"; }
  absl::Status ReadMoreIds();

  std::unique_ptr<NewStore> store_;
  std::unique_ptr<disk::Database> index_;
  std::optional<disk::Batch> batch_;
  std::size_t batch_bytes_ = 0;
  // Read from the index ahead of ReadNext.
  std::deque<store::ChangeId> ids_;
  std::string next_key_;
};

}  // namespace watchkv::admin
