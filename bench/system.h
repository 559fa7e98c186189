#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <utility>

namespace watchkv::bench {

using Clock = std::chrono::steady_clock;

inline double Seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// Abandons the workload. It throws, so that destructors stop the server and remove its folder.
template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

// Returns a system call's result, or throws errno's text after `action` if it is negative.
int CheckSystem(std::int64_t result, const char* action);

// From here on Ctrl-C and its kin only set a flag, which every wait polls.
void CatchStopSignals();
// The signal that asked us to stop, or zero.
int StopSignal();
void FailIfInterrupted();

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

// A free loopback port. It stays bound, so the kernel gives it to no one else, even while the
// server restarts; a server can still listen on it with SO_REUSEADDR.
class Port {
 public:
  Port();

  int number() const { return number_; }
  int socket() const { return socket_.get(); }
  // A blocking socket that sends at once. Its descriptor is negative if nothing listens yet.
  Descriptor Connect() const;

 private:
  Descriptor socket_;
  int number_;
};

}  // namespace watchkv::bench
