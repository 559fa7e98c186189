#include "target.h"

#include <google/protobuf/stubs/logging.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>

namespace watchkv::fuzz {

Target::Target(std::string_view name, bool (*run)(std::string_view), Seeds (*seeds)())
    : name(name), run(run), seeds(seeds) {
  All().push_back(this);
  // It would write a line for each string that is not UTF-8.
  google::protobuf::SetLogHandler(nullptr);
}

std::vector<const Target*>& Target::All() {
  static std::vector<const Target*> targets;
  return targets;
}

unsigned char TakeByte(std::string_view& input) {
  if (input.empty()) return 0;
  const char byte = input.front();
  input.remove_prefix(1);
  return byte;
}

std::string_view TakeUntil(std::string_view& input, char separator) {
  const std::string_view taken = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), taken.size() + 1));
  return taken;
}

std::vector<std::vector<char>> Cut(std::string_view bytes, unsigned char pattern) {
  std::minstd_rand sizes(pattern);
  std::vector<std::vector<char>> pieces;
  while (!bytes.empty()) {
    const std::string_view piece = pattern == 0 ? bytes : bytes.substr(0, 1 + sizes() % pattern);
    pieces.emplace_back(piece.begin(), piece.end());
    bytes.remove_prefix(piece.size());
  }
  return pieces;
}

std::filesystem::path FileWith(std::string_view bytes) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  WATCHKV_CHECK(ftruncate(file, 0) == 0);
  WATCHKV_CHECK(bytes.empty() || pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace watchkv::fuzz
