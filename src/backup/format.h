// A backup file, as docs/backup.md lays it out. Every later release must read this format, so it
// names nothing of the data folder's: only numbers, and messages of the public API.
#pragma once

#include <cstdint>
#include <string_view>

namespace watchkv::backup {

inline constexpr int kFormatVersion = 1;
// The first line is these words and the version.
inline constexpr std::string_view kFormatWords = "watchkv backup format ";
// etcdctl refuses a snapshot that is not whole blocks and then their SHA-256.
inline constexpr std::size_t kBlockBytes = 512;

enum class Tag : char {
  kHeader = 'H',
  kChange = 'C',
  kLease = 'L',
  kObserver = 'O',
  kDirtyKey = 'D',
  kRole = 'R',
  kUser = 'U',
  kAuth = 'A',
  kEnd = 'E',
};

// Each entry's `Fields` lists what the file holds of it, in order: numbers, then perhaps bytes.
// Views are valid only while the entry is being written or visited.

struct Header {
  static constexpr Tag kTag = Tag::kHeader;
  auto Fields(auto each) { return each(store_id, revision, compacted, keys, taken_unix_ms); }

  std::uint64_t store_id = 0;
  std::int64_t revision = 0;
  std::int64_t compacted = 0;
  // Those that exist at `revision`.
  std::int64_t keys = 0;
  std::int64_t taken_unix_ms = 0;
};

struct Change {
  static constexpr Tag kTag = Tag::kChange;
  auto Fields(auto each) { return each(index, author, key_value); }

  // Within its revision, which is the record's mod_revision.
  std::uint32_t index = 0;
  std::uint64_t author = 0;
  // An encoded mvccpb.KeyValue. Version 0 is a deletion.
  std::string_view key_value;
};

struct Lease {
  static constexpr Tag kTag = Tag::kLease;
  auto Fields(auto each) { return each(id, ttl_seconds); }

  std::int64_t id = 0;
  std::int64_t ttl_seconds = 0;
};

struct Observer {
  static constexpr Tag kTag = Tag::kObserver;
  auto Fields(auto each) { return each(id, request); }

  std::uint64_t id = 0;
  // An encoded watchkv.v1.CreateObserverRequest.
  std::string_view request;
};

struct DirtyKey {
  static constexpr Tag kTag = Tag::kDirtyKey;
  auto Fields(auto each) { return each(observer, revision, since_unix_ms, key); }

  std::uint64_t observer = 0;
  std::int64_t revision = 0;
  std::int64_t since_unix_ms = 0;
  std::string_view key;
};

struct Role {
  static constexpr Tag kTag = Tag::kRole;
  auto Fields(auto each) { return each(role); }

  // An encoded authpb.Role.
  std::string_view role;
};

struct User {
  static constexpr Tag kTag = Tag::kUser;
  auto Fields(auto each) { return each(user); }

  // An encoded authpb.User.
  std::string_view user;
};

// The secret that signs tokens stays behind, so that a backup is of no use for making one.
struct Auth {
  static constexpr Tag kTag = Tag::kAuth;
  auto Fields(auto each) { return each(enabled, revision); }

  bool enabled = false;
  std::uint64_t revision = 0;
};

}  // namespace watchkv::backup
