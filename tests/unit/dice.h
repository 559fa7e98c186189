#pragma once

#include <random>
#include <string>
#include <string_view>

namespace watchkv {

// Seeded randomness, so that a failure comes back on every run.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  // From 0 up to, not including, `bound`.
  int Below(std::size_t bound) { return static_cast<int>(engine_() % bound); }
  bool OneIn(std::size_t odds) { return Below(odds) == 0; }

  std::string Text(std::string_view alphabet, std::size_t shortest, std::size_t longest) {
    std::string text(shortest + Below(longest - shortest + 1), '\0');
    for (char& letter : text) letter = alphabet[Below(alphabet.size())];
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace watchkv
