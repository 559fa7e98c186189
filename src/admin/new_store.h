#pragma once

#include <memory>
#include <random>
#include <string>

#include "admin/jobs.h"
#include "disk/data_folder.h"
#include "etcd/mvcc.pb.h"
#include "internal/storage.pb.h"
#include "node/founding.h"
#include "store/change_log.h"

namespace watchkv::admin {

// A data folder being filled from outside the log, in bounded memory. No server opens it before
// Finish; a job that fails or is killed leaves it that way, and the next job begins it again.
//
// Its log starts afresh, so its commands get tickets that the old store has used. Whatever a row
// would take from a ticket is therefore set to one that no command gets.
class NewStore {
 public:
  // Refuses a folder that holds anything but an unfinished job. `data` names what it will hold, so
  // that members that hold different things do not take each other for one cluster.
  static Result<std::unique_ptr<NewStore>> Create(const Destination& destination,
                                                  std::string_view data = {});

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

  // Not to be guessed for a lone member, and the same on each founder of a cluster.
  std::uint64_t NewId() { return std::max<std::uint64_t>(ids_(), 2); }

  // Makes the store durable, and lets a server open it. With `jump_to`, it serves from that
  // revision on, and history counts as compacted.
  absl::Status Finish(store::RevisionWindow window, store::Revision jump_to = 0);

 private:
  NewStore(disk::DataFolder folder, std::unique_ptr<disk::Database> database,
           node::Founding founding);

  absl::Status Added(std::size_t bytes);
  absl::Status Write();

  disk::DataFolder folder_;
  std::unique_ptr<disk::Database> database_;
  node::Founding founding_;
  std::mt19937_64 ids_{founding_.cluster_id};
  disk::Batch batch_{*database_};
  std::size_t batch_bytes_ = 0;
  std::uint64_t dirty_keys_ = 0;
  std::uint64_t users_ = 0;
};

// As the store encodes it.
store::Record RecordOf(const mvccpb::KeyValue& record);

}  // namespace watchkv::admin
