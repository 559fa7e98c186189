#pragma once

#include <absl/functional/function_ref.h>

#include "disk/database.h"
#include "store/change.h"

namespace watchkv::store {

// Every retained version of every key, on disk in revision order. It is both the history that
// old reads see and the feed that watchers catch up from. Any call may wait for the disk.
class ChangeLog {
 public:
  // About what the disk spends on a change, beyond its record.
  static constexpr std::size_t kOverheadBytes = 32;

  explicit ChangeLog(disk::Database& database) : database_(database) {}

  static void Add(disk::Batch& batch, const Change& change);
  static void Remove(disk::Batch& batch, ChangeId id);

  // A change as the log has it, valid while it is being visited.
  struct Row {
    ChangeId id;
    std::uint64_t author;
    std::string_view record;
  };
  // Returns whether to go on.
  using Visitor = absl::FunctionRef<bool(const Row&)>;

  // For these two, the change must be retained.
  Result<Record> Load(ChangeId id) const;
  Result<bool> Visit(ChangeId id, Visitor visit) const;

  absl::Status Scan(ChangeId first, Visitor visit) const;

  std::uint64_t FileBytes() const { return database_.FileBytes(disk::Table::kChanges); }
  // Frees the space of removed changes before `revision`.
  absl::Status Reclaim(Revision revision);

 private:
  disk::Database& database_;
};

}  // namespace watchkv::store
