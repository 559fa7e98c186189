#pragma once

#include <memory>
#include <string_view>

#include "store/reader.h"

namespace watchkv::store {

// The one way to change a store, for one thread. Other readers see nothing until Commit.
// A key may change at most once in a revision.
class Writer {
 public:
  explicit Writer(Core& core);

  // Sees every write so far, those of the open revision included.
  Reader& reader() { return reader_; }

  void Put(std::string_view key, std::string_view value, std::int64_t lease);
  // The key must exist.
  void Delete(std::string_view key);
  // Names whose own writes the open revision holds.
  void SetAuthor(std::uint64_t author) { author_ = author; }
  // Later writes go into a new revision. Without a write, the revision does not move.
  // Returns the changes of the one ended, valid until the next write.
  std::span<const Change> EndRevision();

  // Fails with kCompacted or kFutureRevision.
  absl::Status Compact(Revision revision);

  // Moves ahead to that revision, with all history compacted. One that is not ahead does nothing.
  void JumpTo(Revision revision);

  // Writes the changes together with whatever `batch` holds, then shows them to readers.
  Result<std::shared_ptr<const ChangeBatch>> Commit(disk::Batch& batch);

 private:
  void Add(Fields fields, bool deleted);

  Core& core_;
  ChangeBatch pending_;
  Reader reader_;
  std::uint32_t next_index_ = 0;
  std::uint64_t author_ = 0;
};

}  // namespace watchkv::store
