#include "bench/channel.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>

namespace watchkv::bench {

Channel::Channel(EventLoop& loop, const Address& address)
    : loop_(loop), socket_(address.port.Connect()), interest_(EPOLLIN) {
  if (socket_.get() < 0) Fail("the server refused a connection");
  if (address.certificate != nullptr) tls_.emplace(*address.certificate, socket_.get());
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
  if (tls_ && sealed_.empty() && !output_.empty()) {
    tls_->Encrypt(output_, sealed_);
    output_.clear();
  }
  if (std::string& bytes = tls_ ? sealed_ : output_; !bytes.empty()) {
    const ssize_t sent =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN) bytes.erase(0, CheckSystem(sent, "write to the server"));
  }
  UpdateInterest();
}

void Channel::Read(std::span<std::uint8_t> buffer) {
  const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (CheckSystem(size, "read from the server") == 0) Fail("the server closed a connection");
  const std::string_view bytes(reinterpret_cast<const char*>(buffer.data()), size);
  if (!tls_) return Receive(bytes);
  tls_->Decrypt(bytes, [this](std::string_view plain) { Receive(plain); });
}

void Channel::UpdateInterest() {
  std::uint32_t interest = 0;
  if (reading_) interest |= EPOLLIN;
  if (!output_.empty() || !sealed_.empty() || HoldsOutput()) interest |= EPOLLOUT;
  if (std::exchange(interest_, interest) != interest) {
    loop_.Control(EPOLL_CTL_MOD, socket_.get(), *this, interest);
  }
}

}  // namespace watchkv::bench
