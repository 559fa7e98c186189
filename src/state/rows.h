// The state table: what the state machine keeps besides keys. Each row is one protobuf message.
#pragma once

#include <absl/functional/function_ref.h>

#include <initializer_list>

#include "base/wire.h"
#include "disk/database.h"

namespace watchkv::state {

// A row's first byte.
enum class RowKind : char {
  kSession = 'S',
  kHold = 'H',
  kWaiter = 'W',
  kObserver = 'O',
  kDirtyKey = 'D',
  kLease = 'L',
  kLeaseClock = 'C',
  kAlarm = 'A',
  kAuthSettings = 'E',
  kUser = 'U',
  kRole = 'R',
  kTokenLife = 'T',
};

// The kind, then the numbers as 8 big-endian bytes each.
inline std::string RowKey(RowKind kind, std::initializer_list<std::uint64_t> numbers = {}) {
  std::string key(1, static_cast<char>(kind));
  key.reserve(1 + sizeof(std::uint64_t) * numbers.size());
  for (const std::uint64_t number : numbers) {
    for (int shift = 56; shift >= 0; shift -= 8) key.push_back(static_cast<char>(number >> shift));
  }
  return key;
}

template <typename Message>
void PutRow(disk::Batch& batch, std::string_view key, const Message& row) {
  batch.Put(disk::Table::kState, key, row.SerializeAsString());
}

inline void DeleteRow(disk::Batch& batch, std::string_view key) {
  batch.Delete(disk::Table::kState, key);
}

// In key order.
template <typename Message>
absl::Status LoadRows(const disk::Database& database, RowKind kind,
                      absl::FunctionRef<absl::Status(Message)> load) {
  absl::Status status;
  const std::string prefix = RowKey(kind);
  const auto visit = [&](std::string_view key, std::string_view value) {
    if (!key.starts_with(prefix)) return false;
    Message row;
    status = wire::Parse(value, row)
                 ? load(std::move(row))
                 : absl::DataLossError("the store has a damaged " + Message::descriptor()->name());
    return status.ok();
  };
  WATCHKV_RETURN_IF_ERROR(database.Scan(disk::Table::kState, prefix, visit));
  return status;
}

}  // namespace watchkv::state
