#include "net/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace watchkv::net {

absl::Status ClearSocketPath(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(address.sun_path)) {
    return absl::InvalidArgumentError("a socket's path may have at most 107 bytes");
  }
  path.copy(address.sun_path, path.size());
  struct stat file{};
  // Binding will say what is wrong, if anything is.
  if (lstat(path.c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode)) return absl::AlreadyExistsError("a file that is no socket is there");

  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool stale = connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 &&
                     errno == ECONNREFUSED;
  close(probe);
  if (!stale) return absl::AlreadyExistsError("address already in use");
  if (unlink(path.c_str()) != 0) return absl::ErrnoToStatus(errno, "cannot remove the old socket");
  return absl::OkStatus();
}

}  // namespace watchkv::net
