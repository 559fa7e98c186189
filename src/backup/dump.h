#pragma once

#include <memory>
#include <string>

#include "backup/format.h"
#include "backup/sha256.h"
#include "state/rows.h"
#include "store/store.h"

namespace watchkv::backup {

// A backup of a running store as it was at one moment, made a piece at a time. It holds up neither
// writes nor compaction. For one thread at a time; any call may wait for the disk.
class Dump {
 public:
  static Result<std::unique_ptr<Dump>> Begin(const disk::Database& database,
                                             const store::Store& store, std::uint64_t store_id,
                                             std::int64_t unix_ms);

  store::Revision revision() const { return revision_; }
  bool done() const { return part_ == Tag::kEnd; }
  // The file's next bytes. However large a value is, a piece fits any client's limit on messages.
  Result<std::string> Next();

 private:
  static constexpr std::size_t kPieceBytes = 256 << 10;

  explicit Dump(std::unique_ptr<disk::Database> frozen) : frozen_(std::move(frozen)) {}

  bool full() const { return piece_.size() >= kPieceBytes; }
  absl::Status AddToPart();
  // Each adds until the piece is full, or else moves on to the next part.
  absl::Status AddChanges();
  template <typename Row>
  absl::Status AddRows(state::RowKind kind, Tag next_part);
  void AddEnd();

  std::unique_ptr<disk::Database> frozen_;
  store::Revision revision_ = 0;
  Tag part_ = Tag::kChange;
  store::ChangeId next_change_;
  std::string next_row_;
  // Made, and not yet handed out.
  std::string piece_;
  std::uint64_t sent_bytes_ = 0;
  Sha256 hash_;
};

}  // namespace watchkv::backup
