#include "bench/event_loop.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "bench/channel.h"

namespace watchkv::bench {

EventLoop::EventLoop()
    : epoll_(CheckSystem(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")), read_buffer_(256 << 10) {}

void EventLoop::RunUntil(const std::function<bool()>& done, Clock::time_point deadline) {
  auto now = Clock::now();
  auto last_heard = now;
  while (!done() && now < deadline) {
    FailIfInterrupted();
    const bool heard = Turn(std::min(deadline, now + std::chrono::seconds(1)));
    now = Clock::now();
    if (heard) last_heard = now;
    if (now - last_heard > std::chrono::minutes(1)) {
      Fail("the server owes replies or events, and has been silent for a minute");
    }
  }
}

void EventLoop::RunUntil(Clock::time_point deadline) {
  RunUntil([] { return false; }, deadline);
}

void EventLoop::Control(int operation, int socket, Channel& channel, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.ptr = &channel}};
  CheckSystem(epoll_ctl(epoll_.get(), operation, socket, &event), "epoll_ctl");
}

bool EventLoop::Turn(Clock::time_point wake) {
  // By index: a write can end a call, whose successor then joins the list.
  for (std::size_t i = 0; i < to_write_.size(); ++i) to_write_[i]->Write();
  to_write_.clear();

  const std::int64_t wait = std::max(std::chrono::nanoseconds(wake - Clock::now()), {}).count();
  const timespec timeout{.tv_sec = wait / 1'000'000'000, .tv_nsec = wait % 1'000'000'000};
  epoll_event events[128];
  const int ready = epoll_pwait2(epoll_.get(), events, std::size(events), &timeout, nullptr);
  if (ready < 0 && errno == EINTR) return false;
  for (const epoll_event& event : std::span(events, CheckSystem(ready, "epoll_pwait2"))) {
    auto& channel = *static_cast<Channel*>(event.data.ptr);
    if (event.events != EPOLLOUT) channel.Read(read_buffer_);
    channel.ScheduleWrite();
  }
  return ready > 0;
}

}  // namespace watchkv::bench
