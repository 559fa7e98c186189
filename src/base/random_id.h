#pragma once

#include <cstdint>
#include <random>

namespace watchkv {

// Never zero, and not to be guessed.
inline std::uint64_t RandomId() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

}  // namespace watchkv
