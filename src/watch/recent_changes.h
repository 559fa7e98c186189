#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "watch/chunk.h"

namespace watchkv::watch {

// The newest commits, in memory. A watcher that is only a little behind reads on from here,
// which is also the one way to catch up with a store that never stops changing.
// They are kept only while somebody is catching up.
class RecentChanges {
 public:
  static constexpr std::size_t kMaxBytes = 16 << 20;
  static constexpr std::size_t kMaxChanges = 32 << 10;

  explicit RecentChanges(Revision revision) { Reset(revision); }

  // The last revision added.
  Revision revision() const { return revision_; }

  void Add(std::shared_ptr<const store::ChangeBatch> batch);
  // A watcher is behind, and may soon read on from here.
  void ExpectReader() { unwanted_bytes_ = 0; }
  // Forgets the oldest commits, down to the limits; or all, if a buffer's worth has gone by since a
  // reader was last expected.
  void Trim();
  // Forgets all. The next batch follows `revision`.
  void Reset(Revision revision);

  // The watcher's next message, valid until the next Trim or Reset. Nothing if it takes the disk.
  // Adds the number of changes looked at to `work`.
  std::optional<Chunk> Read(const Watcher& watcher, std::size_t& work);

 private:
  // A message that was found for one watcher. Those of a crowd fall behind together, and so ask
  // for the same one.
  struct Answer {
    match::Selection selection;
    Options options;
    std::uint64_t session;
    ChangeId first;
    Chunk chunk;
  };

  static constexpr std::size_t kMaxAnswers = 8;

  std::optional<Chunk> Search(const Watcher& watcher, std::size_t& work) const;

  std::deque<std::shared_ptr<const store::ChangeBatch>> batches_;
  Revision revision_ = 0;
  std::size_t bytes_ = 0;
  std::size_t changes_ = 0;
  std::size_t unwanted_bytes_ = kMaxBytes;
  // Newest first, and only since the batches last changed.
  std::deque<Answer> answers_;
};

}  // namespace watchkv::watch
