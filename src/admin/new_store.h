#pragma once

#include <memory>
#include <string>

#include "admin/jobs.h"
#include "disk/data_folder.h"
#include "etcd/mvcc.pb.h"
#include "internal/storage.pb.h"
#include "store/change_log.h"

namespace watchkv::admin {

// A data folder being filled from outside the log, in bounded memory. No server opens it before
// Finish; a job that fails or is killed leaves it that way, and the next job begins it again.
//
// Its log starts afresh, so its commands get tickets that the old store has used. Whatever a row
// would take from a ticket is therefore set to one that no command gets.
class NewStore {
 public:
  // Refuses a folder that holds anything but an unfinished job.
  static Result<std::unique_ptr<NewStore>> Create(const Destination& destination);

  const disk::Path& path() const { return folder_.path(); }

  // As the change at the record's mod_revision. In any order; adding a row again replaces it.
  absl::Status AddChange(const mvccpb::KeyValue& record, std::uint32_t index, std::uint64_t author);
  // It gets its whole TTL from when the store first serves.
  absl::Status AddLease(std::int64_t id, std::int64_t ttl_seconds);
  absl::Status AddObserver(const internal::Observer& row);
  absl::Status AddDirtyKey(internal::DirtyKey row);
  absl::Status AddRole(const authpb::Role& role);
  // One with no password hash cannot log in until given a password.
  absl::Status AddUser(authpb::User user);
  // After the users, and only then do they count.
  absl::Status SetAuth(bool enabled, std::uint64_t revision = 0);

  // Reads back a change that was added.
  Result<store::Record> Load(store::ChangeId id);

  // Gives the store new ids, makes it durable, and lets a server open it.
  absl::Status Finish(store::RevisionWindow window);

 private:
  NewStore(disk::DataFolder folder, std::unique_ptr<disk::Database> database, std::string peer_url);

  absl::Status Added(std::size_t bytes);
  absl::Status Write();

  disk::DataFolder folder_;
  std::unique_ptr<disk::Database> database_;
  std::string peer_url_;
  disk::Batch batch_{*database_};
  std::size_t batch_bytes_ = 0;
  std::uint64_t dirty_keys_ = 0;
  std::uint64_t users_ = 0;
};

// As the store encodes it.
store::Record RecordOf(const mvccpb::KeyValue& record);

}  // namespace watchkv::admin
