#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace watchkv::disk {

using Path = std::filesystem::path;

// An open file or folder. Every error names the path, and a full disk is kResourceExhausted.
class File {
 public:
  // `flags` are those of open(2). New files are private to the user.
  static Result<File> Open(const Path& path, int flags);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  Result<std::string> ReadAll() const;
  // Gives fewer bytes only at the end of the file.
  Result<std::string> ReadAt(std::uint64_t offset, std::uint64_t size) const;
  Result<std::uint64_t> Size() const;
  absl::Status WriteAt(std::uint64_t offset, std::string_view bytes);
  // Makes the contents durable; for a folder, its list of names. Never kResourceExhausted: after a
  // failure the kernel forgets what was unwritten, so that a second try would succeed for nothing.
  absl::Status Sync();
  // From here on, writes should be of whole, aligned blocks. A file system may decline, now or at a
  // write, at no cost but speed.
  void BypassCache();
  // Does not wait. A failure shows in Sync.
  void StartWriteBack(std::uint64_t offset, std::uint64_t size);
  // Held until the file is closed. False if another process has it.
  Result<bool> TryLock();

 private:
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  Path path_;
};

// These are durable when they return.
absl::Status SyncFolder(const Path& folder);
absl::Status CreateFolder(const Path& folder);
absl::Status Rename(const Path& from, const Path& to);
absl::Status RemoveAll(const Path& path);

// False if there is no telling; opening it then says why.
bool IsMissing(const Path& path);

// The refusal of a part of a data folder, with what to do about it.
absl::Status Damaged(const Path& path, std::string_view why);

// The names in a folder, sorted.
Result<std::vector<std::string>> ListFolder(const Path& folder);

}  // namespace watchkv::disk
