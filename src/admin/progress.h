#pragma once

#include <cstdint>
#include <string_view>

namespace watchkv::admin {

// Whoever waits for a long job.
class Progress {
 public:
  enum class Unit { kBytes, kKeys, kLeases, kChanges };

  virtual ~Progress() = default;

  // How far the step has come; a `total` of zero is unknown. Cheap enough to call for each key.
  virtual void Show(std::string_view step, Unit unit, std::uint64_t done, std::uint64_t total) = 0;
  // Something that happened, which also belongs in a log.
  virtual void Note(std::string_view line) = 0;

  auto ForBytes(std::string_view step) {
    return [this, step](std::uint64_t done, std::uint64_t total) {
      Show(step, Unit::kBytes, done, total);
    };
  }
};

}  // namespace watchkv::admin
