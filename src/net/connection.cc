#include "net/connection.h"

#include <boost/asio/write.hpp>

#include "net/limits.h"

namespace watchkv::net {
namespace {

using boost::system::error_code;

// Both buffers start this small, so that thousands of quiet connections cost little.
constexpr std::size_t kQuietBufferBytes = 4 << 10;

}  // namespace

void Connection::Start(Router& router, Task on_close) {
  on_close_ = std::move(on_close);
  session_.emplace(loop_, router, [this] { ScheduleWrite(); });
  input_.resize(kQuietBufferBytes);
  ScheduleWrite();
  Read();
}

void Connection::Drain() {
  if (session_) session_->Drain();
}

void Connection::Close() {
  if (!socket_.is_open()) return;
  error_code ignored;
  socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): also in `ignored`.
  session_.reset();
  std::exchange(on_close_, nullptr)();
}

void Connection::Read() {
  // A client that is not taking its replies does not get to ask for more.
  if (reading_ || writing_) return;
  reading_ = true;
  socket_.async_read_some(boost::asio::buffer(input_),
                          [self = shared_from_this()](const error_code& error, std::size_t size) {
                            self->reading_ = false;
                            if (error || !self->session_) return self->Close();
                            self->OnRead(size);
                          });
}

void Connection::OnRead(std::size_t size) {
  if (!session_->Receive({input_.data(), size})) return Close();
  if (size == input_.size()) input_.resize(std::min(size * 2, kMaxSocketReadBytes));
  Read();
}

void Connection::ScheduleWrite() {
  if (writing_ || std::exchange(write_scheduled_, true)) return;
  loop_.AtEndOfTurn([self = shared_from_this()] {
    self->write_scheduled_ = false;
    self->Write();
  });
}

void Connection::Write() {
  if (writing_ || !session_) return;
  if (!session_->TakeOutput(output_)) return Close();
  if (output_.empty()) {
    if (output_.capacity() > kQuietBufferBytes) output_.shrink_to_fit();
    if (session_->done()) Close();
    return;
  }
  writing_ = true;
  // Asio's default hands the kernel only 64 KiB at a time.
  const auto all_at_once = [](const error_code& error, std::size_t) {
    return error ? 0 : SIZE_MAX;
  };
  boost::asio::async_write(socket_, boost::asio::buffer(output_), all_at_once,
                           [self = shared_from_this()](const error_code& error, std::size_t) {
                             self->writing_ = false;
                             if (error || !self->session_) return self->Close();
                             self->output_.clear();
                             self->Read();
                             self->Write();
                           });
}

}  // namespace watchkv::net
