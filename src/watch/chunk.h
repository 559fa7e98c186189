#pragma once

#include <span>
#include <vector>

#include "watch/watcher.h"

namespace watchkv::watch {

// A message is closed at the first revision boundary after this many bytes.
inline constexpr std::size_t kMessageBytes = 128 << 10;
// A revision is split, where that is allowed, to keep its part of a message below this.
inline constexpr std::size_t kRevisionPartBytes = 1 << 20;

enum class Interest {
  kNone,
  kWanted,
  // It takes the previous value to tell or to send, and that is on disk.
  kNeedsDisk,
};

// For a change to a selected key.
Interest InterestIn(const Change& change, Options options, std::uint64_t session);

// At least what the change adds to a message.
std::size_t EventBytes(const Change& change, Options options);

// The next message for a watcher that is behind. It points at changes that others own.
class Chunk {
 public:
  Chunk(Options options, std::size_t full_bytes) : options_(options), full_bytes_(full_bytes) {}

  // Takes a wanted change, or refuses it because the message is full.
  [[nodiscard]] bool Add(const Change& change);
  // Says where the next chunk starts.
  void EndBefore(ChangeId next) { next_ = next; }

  std::span<const Change* const> changes() const { return changes_; }
  std::size_t bytes() const { return bytes_; }
  ChangeId next() const { return next_; }
  // The last change's revision goes on in the next chunk.
  bool more() const { return !changes_.empty() && changes_.back()->id.revision == next_.revision; }

 private:
  Options options_;
  std::size_t full_bytes_;
  std::vector<const Change*> changes_;
  std::size_t bytes_ = 0;
  std::size_t revision_bytes_ = 0;
  ChangeId next_;
};

}  // namespace watchkv::watch
