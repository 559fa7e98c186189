#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace watchkv::bench {

// One put: which key, and how many puts were sent before it.
struct Write {
  std::uint32_t key = 0;
  std::uint32_t serial = 0;

  bool operator==(const Write&) const = default;
};

// Keys and values, computed from the seed so that none need be stored. Keys look like
// /registry/pods/ns-00042/pod-017-5f3a9c1e and sort by number. Values do not compress, and each
// names the write that made it.
class Dataset {
 public:
  static constexpr std::string_view kPrefix = "/registry/pods/";

  // Values are a multiple of 8 bytes long.
  Dataset(std::uint64_t seed, std::uint32_t keys, std::size_t value_bytes)
      : seed_(seed), random_state_(seed), keys_(keys), value_bytes_(value_bytes) {}

  std::uint32_t keys() const { return keys_; }
  std::uint32_t RandomBelow(std::uint32_t limit);

  void MakeKey(std::uint32_t key, std::string& out) const;
  void MakeValue(Write write, std::string& out) const;
  // Returns the write that stores this pair. Fails if a single byte is not that write's.
  Write Identify(std::string_view key, std::string_view value);

 private:
  std::uint64_t seed_;
  std::uint64_t random_state_;
  std::uint32_t keys_;
  std::size_t value_bytes_;
  std::string expected_key_;
  std::string expected_value_;
};

// The end of the range of keys that start with `prefix`, which is ASCII.
std::string PrefixEnd(std::string_view prefix);

}  // namespace watchkv::bench
