#include "state/token_lives.h"

#include "state/rows.h"

namespace watchkv::state {

absl::Status TokenLives::Load(const disk::Database& database) {
  const std::lock_guard lock(mutex_);
  return LoadRows<internal::TokenLife>(database, RowKind::kTokenLife, [this](const auto& row) {
    Remember(row);
    return absl::OkStatus();
  });
}

void TokenLives::Extend(const internal::TokenLife& life, std::int64_t now_unix_ms) {
  const std::lock_guard lock(mutex_);
  for (; !by_end_.empty() && by_end_.begin()->first < now_unix_ms; by_end_.erase(by_end_.begin())) {
    const std::uint64_t token = by_end_.begin()->second;
    ends_.erase(token);
    DeleteRow(batch_, RowKey(RowKind::kTokenLife, {token}));
  }
  const auto known = ends_.find(life.id());
  if (known == ends_.end() ? ends_.size() >= kMaxTokens : known->second >= life.until_unix_ms()) {
    return;
  }
  Remember(life);
  PutRow(batch_, RowKey(RowKind::kTokenLife, {life.id()}), life);
}

void TokenLives::Remember(const internal::TokenLife& life) {
  by_end_.erase({std::exchange(ends_[life.id()], life.until_unix_ms()), life.id()});
  by_end_.emplace(life.until_unix_ms(), life.id());
}

std::int64_t TokenLives::EndOf(std::uint64_t token) const {
  const std::lock_guard lock(mutex_);
  const auto found = ends_.find(token);
  return found == ends_.end() ? 0 : found->second;
}

}  // namespace watchkv::state
