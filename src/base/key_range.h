#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace watchkv {

// The smallest key above `key`.
inline std::string KeyAfter(std::string_view key) {
  std::string next;
  next.reserve(key.size() + 1);
  next.append(key).push_back('\0');
  return next;
}

// The keys from `begin` up to, not including, `end`. An empty `end` is the end of all keys.
struct KeyRange {
  std::string begin;
  std::string end;

  static KeyRange Single(std::string_view key) { return {std::string(key), KeyAfter(key)}; }

  static KeyRange Prefix(std::string_view prefix) {
    std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
    if (!end.empty()) ++end.back();
    return {std::string(prefix), std::move(end)};
  }

  // From etcd's pair of fields: no end is the one key, and an end of one zero byte is open.
  static KeyRange FromEtcd(std::string_view key, std::string_view range_end) {
    if (range_end.empty()) return Single(key);
    if (range_end == std::string_view("\0", 1)) return {std::string(key), ""};
    return {std::string(key), std::string(range_end)};
  }

  bool EndsAfter(std::string_view key) const { return end.empty() || key < end; }
  bool EndsAfter(const KeyRange& other) const { return !other.end.empty() && EndsAfter(other.end); }
  bool Contains(std::string_view key) const { return key >= begin && EndsAfter(key); }
  bool empty() const { return !EndsAfter(begin); }
  bool single() const {
    return end.size() == begin.size() + 1 && end.back() == '\0' && end.starts_with(begin);
  }
};

// The keys that a message of etcd's API names.
template <typename Message>
KeyRange RangeOf(const Message& message) {
  return KeyRange::FromEtcd(message.key(), message.range_end());
}

// The same keys, as sorted ranges that do not overlap.
std::vector<KeyRange> MergeRanges(std::vector<KeyRange> ranges);

}  // namespace watchkv
