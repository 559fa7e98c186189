#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "disk/file.h"

namespace watchkv::disk {

// Tables are flushed together, so a crash leaves all of them at the same batch.
enum class Table { kMeta, kChanges, kState };

class Database;

// Writes that land together or not at all.
class Batch {
 public:
  explicit Batch(Database& database);
  ~Batch();

  void Put(Table table, std::string_view key, std::string_view value);
  // The value is `head` and then `tail`.
  void Put(Table table, std::string_view key, std::string_view head, std::string_view tail);
  void Delete(Table table, std::string_view key);
  // Applies the writes and empties the batch. They are visible at once but durable only after a
  // flush: until then the Raft log answers for them.
  absl::Status Write();

 private:
  struct Writes;

  Database& database_;
  std::unique_ptr<Writes> writes_;
};

// Ordered tables of bytes. Safe to share between threads. Any call may wait for the disk.
class Database {
 public:
  // Fails unless the database exists, or `create` is set.
  static Result<std::unique_ptr<Database>> Open(const Path& path, bool create);
  // Changes nothing in the folder.
  static Result<std::unique_ptr<Database>> OpenToRead(const Path& path);
  ~Database();

  // Of the Mark that guards the list of the database's files.
  static Result<Path> MarkPath(const Path& path);
  // Reads every block of every file.
  absl::Status VerifyChecksums() const;

  Result<std::optional<std::string>> Get(Table table, std::string_view key) const;
  // What Get would give after a power cut.
  Result<std::optional<std::string>> GetFlushed(Table table, std::string_view key) const;

  // Visits rows in order from `first` until `visit` returns false.
  using Visitor = absl::FunctionRef<bool(std::string_view key, std::string_view value)>;
  absl::Status Scan(Table table, std::string_view first, Visitor visit) const;

  // For reading only: every table as it is now, whatever is written later. While it lives, rows
  // deleted since keep their space.
  std::unique_ptr<Database> Freeze() const;

  // Another handle, which keeps the database open.
  std::unique_ptr<Database> Share() const;
  // Flushes, and links the files as they are then into a new folder, which is a database too.
  absl::Status Checkpoint(const Path& folder);
  // Its folder is about to be removed, or a crash is being imitated: nothing more is written.
  void Abandon();

  absl::Status Flush();
  // Does not wait. A failure shows in the next write.
  void StartFlush();

  std::uint64_t FileBytes(Table table) const;
  // Rewrites the files that hold rows up to `last`, so that deleted ones free their space.
  absl::Status Reclaim(Table table, std::string_view last);
  // Makes this and every later Reclaim give up.
  void StopReclaiming();

 private:
  friend class Batch;
  struct Engine;
  enum class Access { kCreate, kWrite, kRead };

  static Result<std::unique_ptr<Database>> Open(const Path& path, Access access);
  explicit Database(std::unique_ptr<Engine> engine);

  std::unique_ptr<Engine> engine_;
};

}  // namespace watchkv::disk
