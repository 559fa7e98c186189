#include "bench/dataset.h"

#include <bit>
#include <cstring>

#include "bench/system.h"

namespace watchkv::bench {
namespace {

constexpr std::uint64_t kScramble = 0x9e3779b97f4a7c15;
constexpr std::uint64_t kUnscramble = 0xf1de83e19937733d;
static_assert(kScramble * kUnscramble == 1);

// One multiplication a word: <random>'s engines would cost more than the rest of a request.
std::uint64_t NextRandom(std::uint64_t& state) {
  state += kScramble;
  const auto product = static_cast<__uint128_t>(state) * (state ^ kUnscramble);
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

// Fills the `width` characters before `end`.
template <unsigned kBase>
void WriteDigits(std::uint64_t number, int width, char* end) {
  for (; width > 0; --width, number /= kBase) *--end = "0123456789abcdef"[number % kBase];
}

}  // namespace

std::uint32_t Dataset::RandomBelow(std::uint32_t limit) {
  return (NextRandom(random_state_) >> 32) * limit >> 32;
}

void Dataset::MakeKey(std::uint32_t key, std::string& out) const {
  constexpr std::string_view kPattern = "/registry/pods/ns-00000/pod-000-00000000";
  static_assert(kPattern.starts_with(kPrefix));
  out = kPattern;
  std::uint64_t state = seed_ ^ (key * kUnscramble);
  WriteDigits<10>(key / 1000, 5, &out[kPattern.rfind('/')]);
  WriteDigits<10>(key % 1000, 3, &out[kPattern.rfind('-')]);
  WriteDigits<16>(NextRandom(state), 8, &out[kPattern.size()]);
}

void Dataset::MakeValue(Write write, std::string& out) const {
  out.resize(value_bytes_);
  std::uint64_t word = (std::bit_cast<std::uint64_t>(write) ^ seed_) * kScramble;
  // Hashed, or one value's stream would be another's, a few words on.
  std::uint64_t state = word;
  state = NextRandom(state);
  for (char *next = out.data(), *end = next + out.size(); next < end; next += sizeof word) {
    std::memcpy(next, &word, sizeof word);
    word = NextRandom(state);
  }
}

Write Dataset::Identify(std::string_view key, std::string_view value) {
  std::uint64_t word = 0;
  value.copy(reinterpret_cast<char*>(&word), sizeof word);
  const auto write = std::bit_cast<Write>((word * kUnscramble) ^ seed_);
  MakeKey(write.key, expected_key_);
  MakeValue(write, expected_value_);
  if (key != expected_key_ || value != expected_value_) {
    Fail("received a value that was never written to {}", key);
  }
  return write;
}

std::string PrefixEnd(std::string_view prefix) {
  std::string end(prefix);
  ++end.back();
  return end;
}

}  // namespace watchkv::bench
