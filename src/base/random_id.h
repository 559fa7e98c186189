#pragma once

#include <cstdint>
#include <random>

namespace watchkv {

// Not to be guessed. Never 0 or 1, which can then stand for something else.
inline std::uint64_t RandomId() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(2)(random);
}

}  // namespace watchkv
