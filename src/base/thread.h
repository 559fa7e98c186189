#pragma once

#include <absl/functional/any_invocable.h>
#include <pthread.h>

#include <thread>

namespace watchkv {

using Task = absl::AnyInvocable<void()>;

// The name, of at most 15 bytes, shows in top and in profiles.
inline std::jthread StartThread(const char* name, Task body) {
  return std::jthread([name, body = std::move(body)]() mutable {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

}  // namespace watchkv
