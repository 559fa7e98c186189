#include "net/connection.h"

#include <boost/asio/write.hpp>

#include "net/http1_session.h"
#include "net/http2_session.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

using boost::system::error_code;

// Both buffers start this small, so that thousands of quiet connections cost little.
constexpr std::size_t kQuietBufferBytes = 4 << 10;
// For the bytes that say which HTTP the client speaks.
constexpr auto kGreetingTime = std::chrono::seconds(30);

}  // namespace

void Connection::Start(Task on_close) {
  on_close_ = std::move(on_close);
  input_.resize(kQuietBufferBytes);
  greeting_deadline_.Start(kGreetingTime, [this] { shared_from_this()->Close(); });
  Read();
}

void Connection::Drain() {
  if (session_) return session_->Drain();
  loop_.AtEndOfTurn([self = shared_from_this()] { self->Close(); });
}

void Connection::Close() {
  if (!socket_.is_open()) return;
  error_code ignored;
  socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): also in `ignored`.
  greeting_deadline_.Cancel();
  session_.reset();
  std::exchange(on_close_, nullptr)();
}

void Connection::Read() {
  // A client that is not taking its replies does not get to ask for more.
  if (reading_ || writing_ || (session_ && !session_->wants_input())) return;
  reading_ = true;
  socket_.async_read_some(boost::asio::buffer(input_),
                          [self = shared_from_this()](const error_code& error, std::size_t size) {
                            self->reading_ = false;
                            if (error || !self->socket_.is_open()) return self->Close();
                            self->OnRead(size);
                          });
}

void Connection::OnRead(std::size_t size) {
  const std::string_view bytes(input_.data(), size);
  if (!(session_ ? session_->Receive(bytes) : Greet(bytes))) return Close();
  if (size == input_.size()) input_.resize(std::min(size * 2, kMaxSocketReadBytes));
  Read();
}

bool Connection::Greet(std::string_view bytes) {
  constexpr std::string_view kPreface = NGHTTP2_CLIENT_MAGIC;
  first_bytes_ += bytes;
  Task want_write = [this] { ScheduleWrite(); };
  if (first_bytes_.starts_with(kPreface)) {
    session_ = std::make_unique<Http2Session>(loop_, service_, std::move(want_write));
  } else if (!kPreface.starts_with(first_bytes_)) {
    session_ = MakeHttp1Session(loop_, service_, std::move(want_write));
  }
  if (session_) greeting_deadline_.Cancel();
  return !session_ || session_->Receive(std::exchange(first_bytes_, {}));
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
    return session_->done() ? Close() : Read();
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
