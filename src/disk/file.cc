#include "disk/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/log.h"

namespace watchkv::disk {
namespace {

absl::Status Failure(std::string_view action, const Path& path,
                     std::error_code error = {errno, std::system_category()}) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, Quoted(path.native()), error.message());
  if (error.value() != ENOSPC && error.value() != EDQUOT) return absl::InternalError(message);
  return absl::ResourceExhaustedError(message + "; free some space on that disk");
}

Path ParentOf(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// A file system may accept O_DIRECT, and then refuse writes that are not in its own, larger blocks.
// False, with errno as it was, if the file does not bypass the cache.
bool UseCacheAgain(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return (flags & O_DIRECT) != 0 && fcntl(descriptor, F_SETFL, flags & ~O_DIRECT) == 0;
}

}  // namespace

Result<File> File::Open(const Path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return Failure("open", path);
  return File(descriptor, path);
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<std::uint64_t> File::Size() const {
  struct stat facts{};
  if (fstat(descriptor_, &facts) != 0) return Failure("examine", path_);
  return facts.st_size;
}

Result<std::string> File::ReadAll() const {
  WATCHKV_ASSIGN_OR_RETURN(const std::uint64_t size, Size());
  return ReadAt(0, size);
}

Result<std::string> File::ReadAt(std::uint64_t offset, std::uint64_t size) const {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) return Failure("read", path_);
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

absl::Status File::WriteAt(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINVAL && UseCacheAgain(descriptor_)) continue;
    if (count < 0) return Failure("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Sync() {
  if (fdatasync(descriptor_) == 0) return absl::OkStatus();
  return absl::InternalError(Failure("sync", path_).message());
}

void File::BypassCache() { fcntl(descriptor_, F_SETFL, O_DIRECT); }

void File::StartWriteBack(std::uint64_t offset, std::uint64_t size) {
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                  SYNC_FILE_RANGE_WRITE);
}

Result<bool> File::TryLock() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return Failure("lock", path_);
}

absl::Status SyncFolder(const Path& folder) {
  WATCHKV_ASSIGN_OR_RETURN(File file, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return file.Sync();
}

absl::Status CreateFolder(const Path& folder) {
  std::error_code unreadable;  // Then mkdir says why.
  if (std::filesystem::exists(folder, unreadable)) return absl::OkStatus();
  const Path parent = ParentOf(folder);
  if (parent != folder) WATCHKV_RETURN_IF_ERROR(CreateFolder(parent));
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return Failure("create", folder);
  return SyncFolder(parent);
}

absl::Status Rename(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return Failure("rename", from);
  return SyncFolder(ParentOf(to));
}

absl::Status RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) return Failure("remove", path, error);
  return SyncFolder(ParentOf(path));
}

bool IsMissing(const Path& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; }

absl::Status Damaged(const Path& path, std::string_view why) {
  return absl::DataLossError(fmt::format(
      "{} cannot be used: {}; restore a backup into a new data folder, or in a cluster replace "
      "this member",
      Quoted(path.native()), why));
}

Result<std::vector<std::string>> ListFolder(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return Failure("list", folder, error);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace watchkv::disk
