// What the store's readers, its writer and its compactor share. For this room only.
#pragma once

#include "base/rw_lock.h"
#include "store/change_log.h"
#include "store/count_memo.h"
#include "store/key_index.h"
#include "store/record_cache.h"
#include "store/usage.h"
#include "store/window_keeper.h"

namespace watchkv::store {

// The most entries that anyone visits in one hold of the lock.
inline constexpr std::size_t kSliceEntries = 512;

// Estimates, with what vectors and tree nodes keep spare.
inline constexpr std::size_t kVersionBytes = sizeof(Version) * 3 / 2;
inline std::size_t BytesOf(const KeyEntry& entry) {
  return 2 * sizeof(KeyEntry) + entry.key().size();
}

struct Core {
  Core(disk::Database& opened, std::size_t cache_bytes)
      : database(opened), log(opened), cache(cache_bytes) {}

  // Makes `fields` the entry's newest version. Needs the write lock.
  void AddVersion(KeyEntry& entry, ChangeId id, const Fields& fields, std::size_t record_bytes) {
    usage.index_bytes += kVersionBytes + (entry.versions.empty() ? BytesOf(entry) : 0);
    entry.versions.push_back(
        {id.revision, id.index, static_cast<std::uint32_t>(record_bytes), fields.deleted()});
    entry.create_revision = fields.create_revision;
    entry.version = fields.version;
    entry.lease = fields.lease;
    usage.retained_bytes += record_bytes + ChangeLog::kOverheadBytes;
  }

  disk::Database& database;
  ChangeLog log;
  WindowKeeper window;
  CountMemo counts;

  // Guards what follows. The index runs ahead of the window: readers ignore versions above it.
  RwLock lock;
  KeyIndex index;
  RecordCache cache;
  Usage usage;
};

}  // namespace watchkv::store
