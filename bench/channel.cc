#include "bench/channel.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>

namespace watchkv::bench {

Channel::Channel(EventLoop& loop, const Port& port)
    : loop_(loop), socket_(port.Connect()), interest_(EPOLLIN) {
  if (socket_.get() < 0) Fail("the server refused a connection");
  loop_.Control(EPOLL_CTL_ADD, socket_.get(), *this, interest_);
}

Channel::~Channel() { loop_.Forget(*this); }

void Channel::SetReading(bool reading) {
  reading_ = reading;
  UpdateInterest();
}

void Channel::ScheduleWrite() {
  if (!std::exchange(write_scheduled_, true)) loop_.ScheduleWrite(*this);
}

void Channel::Write() {
  write_scheduled_ = false;
  FillOutput();
  if (!output_.empty()) {
    const ssize_t sent =
        send(socket_.get(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN) output_.erase(0, CheckSystem(sent, "write to the server"));
  }
  UpdateInterest();
}

void Channel::Read(std::span<std::uint8_t> buffer) {
  const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (CheckSystem(size, "read from the server") == 0) Fail("the server closed a connection");
  Receive({reinterpret_cast<const char*>(buffer.data()), static_cast<std::size_t>(size)});
}

void Channel::UpdateInterest() {
  std::uint32_t interest = 0;
  if (reading_) interest |= EPOLLIN;
  if (!output_.empty() || HoldsOutput()) interest |= EPOLLOUT;
  if (std::exchange(interest_, interest) != interest) {
    loop_.Control(EPOLL_CTL_MOD, socket_.get(), *this, interest);
  }
}

}  // namespace watchkv::bench
