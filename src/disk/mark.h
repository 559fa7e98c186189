#pragma once

#include <array>
#include <optional>

#include "disk/file.h"

namespace watchkv::disk {

// A tiny file that says how much of another is known to be on the disk. A file that is appended
// to cannot itself tell a lost end from one that a crash left unwritten.
class Mark {
 public:
  using Numbers = std::array<std::uint64_t, 3>;

  // Nothing if the file is missing or does not check, as a crash may leave it.
  static Result<std::optional<Numbers>> Read(const Path& path);

  // Creates the file if need be. This and Write wait for room.
  static Result<Mark> Open(const Path& path);
  absl::Status Write(const Numbers& numbers);
  absl::Status Sync() { return file_.Sync(); }

 private:
  explicit Mark(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace watchkv::disk
