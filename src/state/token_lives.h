#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "disk/database.h"
#include "internal/storage.pb.h"

namespace watchkv::state {

// The tokens that use has kept alive past the time that they themselves state.
class TokenLives {
 public:
  // Past this, a token is kept alive only where it is being used.
  static constexpr std::size_t kMaxTokens = 256 << 10;

  explicit TokenLives(disk::Batch& batch) : batch_(batch) {}

  absl::Status Load(const disk::Database& database);
  // Also forgets those that are over.
  void Extend(const internal::TokenLife& life, std::int64_t now_unix_ms);

  // Zero if it has never been extended. Safe from any thread.
  std::int64_t EndOf(std::uint64_t token) const;

 private:
  void Remember(const internal::TokenLife& life);

  disk::Batch& batch_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<std::uint64_t, std::int64_t> ends_;
  absl::btree_set<std::pair<std::int64_t, std::uint64_t>> by_end_;
};

}  // namespace watchkv::state
