#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bench/system.h"

namespace watchkv::bench {

class Channel;

// Drives every connection from one thread. A turn writes each connection that has output once,
// waits, and reads each readable connection once.
class EventLoop {
 public:
  EventLoop();

  // Turns until `done` holds or `deadline` passes. Fails if the server is silent for a minute.
  void RunUntil(const std::function<bool()>& done,
                Clock::time_point deadline = Clock::time_point::max());
  void RunUntil(Clock::time_point deadline);

  // The rest is for Channel. `operation` and `events` are epoll's.
  void Control(int operation, int socket, Channel& channel, std::uint32_t events);
  void ScheduleWrite(Channel& channel) { to_write_.push_back(&channel); }
  void Forget(Channel& channel) { std::erase(to_write_, &channel); }

 private:
  // Returns whether any socket was ready.
  bool Turn(Clock::time_point wake);

  Descriptor epoll_;
  std::vector<Channel*> to_write_;
  std::vector<std::uint8_t> read_buffer_;
};

}  // namespace watchkv::bench
