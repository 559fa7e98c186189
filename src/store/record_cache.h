#pragma once

#include <cstddef>
#include <vector>

#include "store/key_entry.h"

namespace watchkv::store {

// Decides which entries keep their newest record in memory: a clock, within a byte budget.
// Changes need the index's write lock.
class RecordCache {
 public:
  explicit RecordCache(std::size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Safe under the read lock.
  static const Record& Use(const KeyEntry& entry) {
    // Reading first keeps a hot entry's cache line shared between threads.
    if (!entry.recently_used.load(std::memory_order_relaxed)) {
      entry.recently_used.store(true, std::memory_order_relaxed);
    }
    return entry.cached;
  }

  // Sets the entry's record, which may be null, and returns the one it had.
  Record Replace(KeyEntry& entry, Record record);

  // While it is, even a record that nobody may ever ask for is worth keeping.
  bool IsLight() const { return bytes_ < kLightBytes; }
  // Of a new version. A large one needs a sign that somebody reads the key, as a watcher of
  // previous values does.
  bool Welcomes(const KeyEntry& entry, const Record& written) const {
    return written.size() < kLargeRecordBytes || IsLight() || entry.cached || entry.recently_used;
  }
  bool HasRoomFor(std::size_t bytes) const { return bytes_ + bytes <= budget_bytes_; }

 private:
  static constexpr std::size_t kLightBytes = 64 << 20;
  static constexpr std::size_t kLargeRecordBytes = 8 << 10;

  Record Set(KeyEntry& entry, Record record);

  const std::size_t budget_bytes_;
  std::size_t bytes_ = 0;
  std::vector<KeyEntry*> entries_;
  std::size_t hand_ = 0;
};

}  // namespace watchkv::store
