#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <string_view>

#include "store/change.h"

namespace watchkv::store {

// Where one version of a key is in the change log.
struct Version {
  ChangeId id() const { return {revision, index}; }

  Revision revision;
  std::uint32_t index;
  std::uint32_t record_bytes : 31;
  std::uint32_t deleted : 1;
};

// All that memory holds about one key. The key's bytes follow it in the same allocation.
class KeyEntry {
 public:
  using Versions = absl::InlinedVector<Version, 1>;

  static std::unique_ptr<KeyEntry> Make(std::string_view key) {
    auto* entry = ::new (::operator new(sizeof(KeyEntry) + key.size())) KeyEntry(key.size());
    key.copy(reinterpret_cast<char*>(entry + 1), key.size());
    return std::unique_ptr<KeyEntry>(entry);
  }
  static void operator delete(void* entry) { ::operator delete(entry); }

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size_}; }
  bool live() const { return !versions.empty() && !versions.back().deleted; }

  // The first version at or after `revision`.
  Versions::const_iterator From(Revision revision) const {
    return std::ranges::lower_bound(versions, revision, {}, &Version::revision);
  }

  // The last version up to `revision`, which may be a deletion, or null.
  const Version* Through(Revision revision) const {
    const auto* after = versions.back().revision <= revision ? versions.end() : From(revision + 1);
    return after == versions.begin() ? nullptr : after - 1;
  }

  // The version that a read at `revision` sees, or null if the key did not exist then.
  const Version* At(Revision revision) const {
    const Version* last = Through(revision);
    return last && !last->deleted ? last : nullptr;
  }

  // Oldest first, at most one for each revision.
  Versions versions;

  // Of the newest version, so that a write or a comparison needs no disk.
  Revision create_revision = 0;
  std::int64_t version = 0;
  std::int64_t lease = 0;

  // RecordCache keeps these. `cached` is the newest version, or null.
  Record cached;
  std::uint32_t cache_slot = 0;
  mutable std::atomic<bool> recently_used = false;

 private:
  explicit KeyEntry(std::size_t key_size) : key_size_(static_cast<std::uint32_t>(key_size)) {}

  std::uint32_t key_size_;
};

}  // namespace watchkv::store
