#include "store/record_cache.h"

namespace watchkv::store {

Record RecordCache::Replace(KeyEntry& entry, Record record) {
  Record old = Set(entry, std::move(record));
  // When every entry has been used, a full turn of the clock would hold the lock for too long.
  constexpr int kMostSecondChances = 64;
  for (int spared = 0; bytes_ > budget_bytes_; ++hand_) {
    if (hand_ >= entries_.size()) hand_ = 0;
    KeyEntry& candidate = *entries_[hand_];
    const bool used = candidate.recently_used.exchange(false, std::memory_order_relaxed);
    if (!used || ++spared > kMostSecondChances) Set(candidate, {});
  }
  return old;
}

Record RecordCache::Set(KeyEntry& entry, Record record) {
  if (record && !entry.cached) {
    entry.cache_slot = static_cast<std::uint32_t>(entries_.size());
    entries_.push_back(&entry);
  } else if (!record && entry.cached) {
    entries_[entry.cache_slot] = entries_.back();
    entries_.back()->cache_slot = entry.cache_slot;
    entries_.pop_back();
  }
  bytes_ += record.size() - entry.cached.size();
  return std::exchange(entry.cached, std::move(record));
}

}  // namespace watchkv::store
