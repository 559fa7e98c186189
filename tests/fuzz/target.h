// What a fuzz target is made of. Each NAME_fuzz.cc defines one; CMakeLists.txt says how.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/check.h"

namespace watchkv::fuzz {

using Seeds = std::vector<std::string>;

// Define one at file level, which adds it to All().
struct Target {
  // `run` must stop the program if anything is wrong. It returns whether the parser accepted the
  // input, as it must each of `seeds`.
  Target(std::string_view name, bool (*run)(std::string_view input), Seeds (*seeds)());

  static std::vector<const Target*>& All();

  std::string_view name;
  bool (*run)(std::string_view input);
  Seeds (*seeds)();
};

// Takes the first byte off `input`, for a choice. Zero at the end.
unsigned char TakeByte(std::string_view& input);

// Takes all up to the first `separator` off `input`, and that too.
std::string_view TakeUntil(std::string_view& input, char separator);

// Cuts `bytes` as a network might. Each `pattern` does it differently; zero leaves them whole.
// A piece has memory of its own, so that AddressSanitizer sees a read past its end.
std::vector<std::vector<char>> Cut(std::string_view bytes, unsigned char pattern);

inline std::string_view ViewOf(const std::vector<char>& piece) {
  return {piece.data(), piece.size()};
}

// Gives the path of a file in memory that holds `bytes` until the next call.
std::filesystem::path FileWith(std::string_view bytes);

}  // namespace watchkv::fuzz
