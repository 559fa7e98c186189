#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace watchkv::inline client {

// A set of keys. Watches and observers take every kind; reads, deletes and comparisons take all
// but a glob and a tree with a depth.
struct Selector {
  enum class Kind { kKey, kTree, kGlob, kPrefix, kRange };

  static Selector Key(std::string key) { return {Kind::kKey, std::move(key)}; }

  // `path` and all below it: "/a" selects "/a" and "/a/b/c", never "/ab". One trailing slash is
  // ignored. A depth of 1 keeps the key and its children.
  static Selector Tree(std::string path, std::optional<std::uint32_t> depth = std::nullopt) {
    return {Kind::kTree, std::move(path), {}, depth};
  }

  // "*" matches within a segment, a segment "**" matches zero or more segments, and a backslash
  // makes the next byte literal.
  static Selector Glob(std::string pattern) { return {Kind::kGlob, std::move(pattern)}; }

  // The empty prefix selects every key.
  static Selector Prefix(std::string prefix) { return {Kind::kPrefix, std::move(prefix)}; }

  // From `begin` up to, not including, `end`. An empty `end` is the end of all keys.
  static Selector Range(std::string begin, std::string end) {
    return {Kind::kRange, std::move(begin), std::move(end)};
  }

  Kind kind = Kind::kKey;
  // The key, path, pattern or prefix, or where the range begins.
  std::string key;
  std::string end;
  std::optional<std::uint32_t> depth;

  bool operator==(const Selector&) const = default;
};

// An argument that takes one selector or several.
struct Selectors {
  Selectors(Selector one) : all{std::move(one)} {}
  Selectors(std::initializer_list<Selector> several) : all(several) {}
  Selectors(std::vector<Selector> several) : all(std::move(several)) {}

  std::vector<Selector> all;
};

}  // namespace watchkv::inline client
