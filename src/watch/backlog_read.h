#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "store/reader.h"
#include "watch/chunk.h"

namespace watchkv::watch {

// Fetches a watcher's next message from the store: a piece of its snapshot, or of the change log.
// It copies what it needs of the watcher, so that it can run on another thread.
class BacklogRead {
 public:
  // Changes are read up to `through`, or to the end of a latest-only watcher's batch.
  BacklogRead(const Watcher& watcher, Revision through, std::size_t message_bytes);

  // May wait for the disk.
  void Run(store::Reader& reader);

  // kCompacted, if what the watcher needs is gone.
  absl::Status status;
  // For changes.
  Chunk chunk;
  // Some key in the selection had changed, whether or not the filter let that through.
  bool selected_any = false;
  // As the watcher's `search`: before the read, and then after it.
  store::IndexSearch search;
  // For a snapshot: where it goes on, and the keys read.
  std::optional<SnapshotPlace> snapshot;
  std::vector<store::Record> records;
  bool snapshot_done = false;

 private:
  absl::Status ReadSnapshot(store::Reader& reader);
  absl::Status ReadChanges(store::Reader& reader);
  // After a read that was shown so many rows.
  store::IndexSearch NextSearch(std::int64_t rows) const;
  // Returns whether there was room for it.
  Result<bool> Offer(store::Reader& reader, const store::ChangeLog::Row& row);

  const match::Selection selection_;
  const Options options_;
  const std::uint64_t session_;
  const std::optional<BatchSpan> batch_;
  const ChangeId first_;
  const Revision through_;
  std::deque<Change> changes_;
};

}  // namespace watchkv::watch
