#include "net/connection.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <boost/asio/ip/tcp.hpp>
#include <cstring>
#include <optional>
#include <sstream>

#include "net/io.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

using boost::system::error_code;

absl::Status Lost(const error_code& error) {
  return absl::UnavailableError(error == boost::asio::error::eof ? "closed by the other side"
                                                                 : error.message());
}

std::optional<boost::asio::ip::tcp::endpoint> RemoteEndOf(const Socket& socket) {
  error_code error;
  const auto remote = socket.remote_endpoint(error);
  if (error || remote.protocol().family() == AF_UNIX) return std::nullopt;
  boost::asio::ip::tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), remote.data(), remote.size());
  if (const auto ip = endpoint.address(); ip.is_v6() && ip.to_v6().is_v4_mapped()) {
    endpoint.address(make_address_v4(boost::asio::ip::v4_mapped, ip.to_v6()));
  }
  return endpoint;
}

// Has one of the loop's buffers for a while. A write inside a callback of another finds it gone,
// and makes its own.
class Loan {
 public:
  explicit Loan(std::string& owner) : owner_(owner) {
    bytes.swap(owner);
    bytes.clear();
  }
  ~Loan() { owner_ = std::move(bytes); }

  std::string bytes;

 private:
  std::string& owner_;
};

}  // namespace

void Connection::Start() {
  const auto self = shared_from_this();
  error_code error;
  if (socket_.non_blocking(true, error)) return Close(Lost(error));
  if (tls_) {
    if (const absl::Status begun = Decrypt({}); !begun.ok()) return Close(begun);
  } else {
    established_ = true;
    user_->OnEstablished();
  }
  Read();
}

void Connection::Close(const absl::Status& why) {
  User* user = user_;
  if (!user) return;
  const auto self = shared_from_this();
  Abandon();
  user->OnClosed(why);
}

void Connection::Abandon() {
  user_ = nullptr;
  std::string().swap(unsent_);
  error_code ignored;
  std::ignore = socket_.close(ignored);
}

void Connection::EndOutput() {
  if (tls_ && established_) {
    std::string wire;
    tls_->SayGoodbye(wire);
    Transmit(wire);
  }
  error_code ignored;  // A read will say so too.
  std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
}

std::string Connection::remote_address() const {
  const auto remote = RemoteEndOf(socket_);
  return remote ? remote->address().to_string() : "";
}

std::string Connection::remote_address_and_port() const {
  const auto remote = RemoteEndOf(socket_);
  return remote ? (std::ostringstream() << *remote).str() : "";
}

std::size_t Connection::MeasureKernelBytes() {
  int bytes = 0;
  return ioctl(socket_.native_handle(), SIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

void Connection::ResetOnClose() {
  error_code closed_already;
  std::ignore = socket_.set_option(Socket::linger(true, 0), closed_already);
}

void Connection::Read() {
  if (reading_ || !user_ || (established_ && !user_->wants_input())) return;
  reading_ = true;
  socket_.async_read_some(boost::asio::buffer(input_),
                          [self = shared_from_this()](const error_code& error, std::size_t size) {
                            if (!self->user_) return;
                            error ? self->Close(Lost(error)) : self->OnRead(size);
                          });
}

void Connection::OnRead(std::size_t size) {
  std::string_view bytes(input_.data(), size);
  if (size == input_.size()) {
    auto& all = loop_.io().received;
    std::memcpy(all.data(), input_.data(), size);
    error_code for_the_next_read;
    size += socket_.read_some(boost::asio::buffer(all, user_->input_allowance()) + size,
                              for_the_next_read);
    bytes = {all.data(), size};
  }
  absl::Status taken = tls_ ? Decrypt(bytes) : user_->Receive(bytes);
  reading_ = false;
  taken.Update(broken_);
  taken.ok() ? Read() : Close(taken);
}

absl::Status Connection::Decrypt(std::string_view bytes) {
  constexpr char kHandshakeRecord = 0x16;
  if (!bytes.empty() && !std::exchange(heard_, true) && bytes.front() != kHandshakeRecord) {
    if (const std::string answer = user_->AnswerToPlainText(bytes); !answer.empty()) {
      Transmit(answer);
      return absl::UnauthenticatedError("TLS: the other side does not speak TLS");
    }
  }
  auto& plain = loop_.io().decrypted;
  std::string wire;
  const TlsStream::Opened opened = tls_->Open(bytes, plain, wire);
  if (!wire.empty()) Transmit(wire);
  // Each key update asks for an answer, whether or not the last was taken.
  if (unsent_.size() > 4 * kSocketWriteBytes) {
    return absl::ResourceExhaustedError("TLS: the other side takes no answers");
  }
  if (user_ && tls_->established() && !std::exchange(established_, true)) user_->OnEstablished();
  if (user_ && opened.bytes > 0) {
    WATCHKV_RETURN_IF_ERROR(user_->Receive({plain.data(), opened.bytes}));
  }
  return opened.end;
}

void Connection::ScheduleWrite() {
  if (awaiting_room_ || std::exchange(write_scheduled_, true)) return;
  loop_.AtEndOfTurn([self = shared_from_this()] {
    self->write_scheduled_ = false;
    if (!self->awaiting_room_) self->Write();
  });
}

void Connection::Write() {
  if (!user_ || !broken_.ok() || std::exchange(writing_, true)) return;
  const auto self = shared_from_this();
  if (!unsent_.empty()) {
    Transmit(std::exchange(unsent_, {}));
    // A long download would otherwise never let a request in.
    Read();
  }
  std::size_t written = 0;
  while (user_ && established_ && unsent_.empty() && broken_.ok()) {
    // Let the other connections have a turn.
    if (written >= kSocketWriteBytes) {
      AwaitRoom();
      break;
    }
    const std::size_t count = WriteOnce();
    if (count == 0) break;
    written += count;
  }
  writing_ = false;
  if (user_ && established_ && broken_.ok()) user_->OnWritten();
  Read();
}

std::size_t Connection::WriteOnce() {
  Loan plain(loop_.io().to_send);
  absl::Status status = user_->TakeOutput(plain.bytes);
  if (status.ok() && user_ && !plain.bytes.empty()) {
    Loan sealed(loop_.io().encrypted);
    if (tls_) status = tls_->Seal(plain.bytes, sealed.bytes);
    if (status.ok()) Transmit(tls_ ? sealed.bytes : plain.bytes);
  }
  if (!status.ok()) Close(status);
  return plain.bytes.size();
}

void Connection::Transmit(std::string_view bytes) {
  if (unsent_.empty()) {
    error_code error;
    const std::size_t taken =
        socket_.write_some(boost::asio::buffer(bytes.data(), bytes.size()), error);
    bytes.remove_prefix(taken);
    written_bytes_ += taken;
    if (error && error != boost::asio::error::would_block) return Break(Lost(error));
  }
  if (bytes.empty()) return;
  unsent_.append(bytes);
  AwaitRoom();
}

void Connection::Break(const absl::Status& why) {
  broken_ = why;
  // What the other side said before it left may be the better reason, and the read will close.
  if (!reading_) loop_.AtEndOfTurn([self = shared_from_this()] { self->Close(self->broken_); });
}

void Connection::AwaitRoom() {
  if (std::exchange(awaiting_room_, true)) return;
  socket_.async_wait(Socket::wait_write, [self = shared_from_this()](const error_code& error) {
    self->awaiting_room_ = false;
    error ? self->Close(Lost(error)) : self->Write();
  });
}

}  // namespace watchkv::net
