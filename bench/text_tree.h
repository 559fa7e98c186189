#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bench/trial.h"

namespace watchkv::bench {

// The dataset's keys with values that are text, as those who read them by eye or as JSON have.
// They are written in key order, outside the ledger.
class TextTree {
 public:
  static constexpr std::string_view kRoot = "/registry/pods";

  // Writes them. A value is the dataset's in hexadecimal, and so twice as long.
  explicit TextTree(Trial& trial);

  std::uint32_t size() const { return trial_.dataset.keys(); }
  std::string Key(std::uint32_t number) const;
  std::string Value(std::uint32_t number) const;
  // Fails unless these are the key with that number, and its value.
  void Check(std::uint32_t number, std::string_view key, std::string_view value) const;
  // The same for a line of JSON, as export, watch and event streams write.
  void CheckJson(std::uint32_t number, std::string_view line) const;
  // Fails unless `count` is the number of keys.
  void CheckCount(std::int64_t count) const;

 private:
  Trial& trial_;
};

}  // namespace watchkv::bench
