#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The inline namespace keeps these names apart from the server's in a program that links both.
namespace watchkv::inline client {

// The store's clock: each write that changes something advances it by one.
using Revision = std::int64_t;

// Zero is no lease.
using LeaseId = std::int64_t;

// Keys and values are bytes, not necessarily text.
struct KeyValue {
  std::string key;
  std::string value;
  Revision create_revision = 0;
  Revision mod_revision = 0;
  // Counts the puts since the key was last created.
  std::int64_t version = 0;
  LeaseId lease = 0;

  bool operator==(const KeyValue&) const = default;
};

struct ReadOptions {
  // Zero: the newest.
  Revision revision = 0;
  bool keys_only = false;
};

struct RangeOptions {
  // Zero: the newest.
  Revision revision = 0;
  // Zero: no limit.
  std::int64_t limit = 0;
  bool descending = false;
  bool keys_only = false;
  bool count_only = false;
};

struct RangeResult {
  std::vector<KeyValue> kvs;
  // All selected keys, whatever the limit.
  std::int64_t count = 0;
  // The limit cut `kvs` short.
  bool more = false;
  // The revision that was read.
  Revision revision = 0;
};

struct WriteOptions {
  // Return what the write replaced or deleted.
  bool previous = false;
  // For a put: the key goes when this lease ends. Zero frees it from any lease.
  LeaseId lease = 0;
};

struct PutResult {
  Revision revision = 0;
  std::optional<KeyValue> previous;
};

struct DeleteResult {
  Revision revision = 0;
  std::int64_t deleted = 0;
  std::vector<KeyValue> previous;
};

struct ListOptions {
  // Zero: the newest.
  Revision revision = 0;
  // Entries per page. Zero: the server's default.
  std::uint32_t limit = 0;
  // The previous page's `next_page_token`. All pages show the revision of the first.
  std::string page_token;
  bool keys_only = false;
};

struct ListEntry {
  // The last segment of `path`.
  std::string name;
  // To list what lies below, pass this and a slash.
  std::string path;
  // Unset for an implied folder: one with keys below it and none of its own.
  std::optional<KeyValue> kv;
  bool has_children = false;
};

struct ListPage {
  std::vector<ListEntry> entries;
  Revision revision = 0;
  // Empty on the last page.
  std::string next_page_token;
};

}  // namespace watchkv::inline client
