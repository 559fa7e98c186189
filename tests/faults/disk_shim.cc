// Preloaded into the real binary, it journals and spoils what that does to files under one folder.
// tests/e2e/faults/shim.py is the other side.
//
//   DISK_SHIM_ROOT     The folder.
//   DISK_SHIM_JOURNAL  If set, each operation that succeeds is appended to this file, as the line
//                      "kind|thread|inode|offset|size|path|second path" and then `size` bytes.
//   DISK_SHIM_RULE     A file that may hold "ACTION GLOB". It applies to each operation whose
//                      "kind thread path" matches. ACTION is an errno, "skip", "kill", or "stall",
//                      which waits until the rule is gone.

// Fortified headers define open() themselves.
#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

namespace {

struct Operation {
  const char* kind;
  std::string path;
  // Its file, if it has one open.
  int descriptor = -1;
  off_t offset = 0;
  std::string_view bytes;
  std::string second_path;
};

// Held through each operation, so that the journal has them in the order of their effects.
std::mutex order;

using PathBuffer = std::array<char, PATH_MAX>;

// Empty unless it is under the root. Allocators and sanitizers call us too, so for other files
// nothing here may allocate.
std::string Watched(std::string_view path) {
  const char* root = std::getenv("DISK_SHIM_ROOT");
  return root != nullptr && path.starts_with(root) ? std::string(path) : std::string();
}

std::string Watched(int descriptor) {
  std::array<char, 32> link{};
  PathBuffer path;
  snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  const long size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), path.data(), path.size());
  return Watched({path.data(), static_cast<std::size_t>(std::max(size, 0L))});
}

std::string Watched(int folder, const char* name) {
  if (folder == AT_FDCWD || name[0] == '/') return Watched(name);
  const std::string parent = Watched(folder);
  return parent.empty() ? parent : parent + "/" + name;
}

std::string ThreadName() {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  return name.data();
}

std::string ActionFor(const Operation& operation) {
  const long file = syscall(SYS_openat, AT_FDCWD, std::getenv("DISK_SHIM_RULE"), O_RDONLY);
  if (file < 0) return {};
  PathBuffer text{};
  syscall(SYS_read, file, text.data(), text.size() - 1);
  syscall(SYS_close, file);
  const std::string rule = text.data();
  const std::size_t space = rule.find(' ');
  const std::string subject = operation.kind + (" " + ThreadName()) + " " + operation.path;
  const bool applies = fnmatch(rule.c_str() + space + 1, subject.c_str(), 0) == 0;
  return applies ? rule.substr(0, space) : "";
}

void Record(const Operation& operation) {
  const char* path = std::getenv("DISK_SHIM_JOURNAL");
  if (path == nullptr) return;
  static const long journal =
      syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  struct stat facts{};
  if (fstat(operation.descriptor, &facts) != 0) stat(operation.path.c_str(), &facts);
  std::string record = operation.kind;
  for (const std::string& field :
       {ThreadName(), std::to_string(facts.st_ino), std::to_string(operation.offset),
        std::to_string(operation.bytes.size()), operation.path, operation.second_path}) {
    record += "|" + field;
  }
  record.append("\n").append(operation.bytes);
  if (syscall(SYS_write, journal, record.data(), record.size()) != std::ssize(record)) std::abort();
}

template <typename... Arguments>
long Run(Operation operation, long call, Arguments... arguments) {
  if (operation.path.empty()) return syscall(call, arguments...);
  const std::lock_guard lock(order);
  std::string action;
  while ((action = ActionFor(operation)) == "stall") usleep(2000);
  if (action == "skip") return 0;
  if (action == "kill") raise(SIGKILL);
  if (!action.empty()) {
    errno = std::stoi(action);
    return -1;
  }
  const long result = syscall(call, arguments...);
  if (result < 0) return result;
  operation.bytes = operation.bytes.substr(0, result);
  Record(operation);
  return result;
}

int Open(int folder, const char* name, int flags, va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
  Operation operation{"create", (flags & (O_CREAT | O_TRUNC)) != 0 ? Watched(folder, name) : ""};
  if (!operation.path.empty() && access(operation.path.c_str(), F_OK) == 0) {
    operation = {"truncate", (flags & O_TRUNC) != 0 ? operation.path : ""};
  }
  return static_cast<int>(Run(operation, SYS_openat, folder, name, flags, mode));
}

}  // namespace

// On 64-bit Linux, the functions whose names end in 64 are the same as those without.
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int result = Open(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return result;
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t pwrite(int file, const void* data, size_t size, off_t offset) {
  return Run({"write", Watched(file), file, offset, {static_cast<const char*>(data), size}},
             SYS_pwrite64, file, data, size, offset);
}
ssize_t pwrite64(int file, const void* data, size_t size, off_t offset)
    __attribute__((alias("pwrite")));

int fsync(int file) {
  return static_cast<int>(Run({"sync", Watched(file), file}, SYS_fsync, file));
}

int fdatasync(int file) {
  return static_cast<int>(Run({"sync", Watched(file), file}, SYS_fdatasync, file));
}

int mkdir(const char* path, mode_t mode) {
  return static_cast<int>(Run({"mkdir", Watched(path)}, SYS_mkdirat, AT_FDCWD, path, mode));
}

int rename(const char* from, const char* to) {
  return static_cast<int>(Run({.kind = "rename", .path = Watched(from), .second_path = Watched(to)},
                              SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}

int unlinkat(int folder, const char* name, int flags) {
  return static_cast<int>(
      Run({"unlink", Watched(folder, name)}, SYS_unlinkat, folder, name, flags));
}
int unlink(const char* path) { return unlinkat(AT_FDCWD, path, 0); }
int rmdir(const char* path) { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
int remove(const char* path) { return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1; }

}  // extern "C"
