#include "net/session.h"

#include <fmt/core.h>

namespace watchkv::net {

absl::Status Session::Impatience() const {
  return absl::DeadlineExceededError(
      fmt::format("watchkv: the request was left unfinished for over {} s",
                  std::chrono::duration<double>(account_.limits().request_patience).count()));
}

}  // namespace watchkv::net
