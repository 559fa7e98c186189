// Slow to compile, like net/io.h: for this room only.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <memory>
#include <string>

#include "net/event_loop.h"
#include "net/limits.h"
#include "net/tls_stream.h"

namespace watchkv::net {

// TCP or Unix.
using Socket = boost::asio::generic::stream_protocol::socket;

// Moves bytes between one socket and its user, on one loop, through TLS if it is given a stream.
// The large buffers are the loop's, so a connection holds only what the kernel would not take.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  class User {
   public:
    virtual ~User() = default;

    // Comes first, once any handshake is over.
    virtual void OnEstablished() = 0;
    // These two end the connection if they fail.
    virtual absl::Status Receive(std::string_view bytes) = 0;
    // Appends about one socket write's worth. Asked again until it appends nothing.
    virtual absl::Status TakeOutput(std::string& out) = 0;
    // If not, it is asked again after a write, or by Read.
    virtual bool wants_input() const = 0;
    // About how much to read in one turn.
    virtual std::size_t input_allowance() const { return kMaxSocketReadBytes; }
    // The kernel has taken everything, or will take no more for now.
    virtual void OnWritten() = 0;
    // Comes last. TLS's refusals are UNAUTHENTICATED.
    virtual void OnClosed(const absl::Status& why) = 0;
    // What to tell someone who began a TLS connection with these bytes, which are no TLS.
    virtual std::string AnswerToPlainText(std::string_view) const { return {}; }
  };

  Connection(EventLoop& loop, Socket socket, std::unique_ptr<TlsStream> tls, User& user)
      : loop_(loop), socket_(std::move(socket)), tls_(std::move(tls)), user_(&user) {}

  void Start();
  void Read();
  // Writes at the end of the turn.
  void ScheduleWrite();
  // Writes now, as much as the kernel takes.
  void Write();
  // Tells the other side that nothing more will come. Reading goes on.
  void EndOutput();
  void Close(const absl::Status& why);
  // Closes without telling the user, who may then be destroyed.
  void Abandon();

  // Null without TLS.
  const TlsStream* tls() const { return tls_.get(); }
  // These two are empty for a Unix socket.
  std::string remote_address() const;
  std::string remote_address_and_port() const;
  // Taken from the user, and refused by the kernel so far.
  std::size_t unsent_bytes() const { return unsent_.size(); }
  // All that the kernel has ever taken, and what of that it still holds. The second is a system
  // call.
  std::size_t written_bytes() const { return written_bytes_; }
  std::size_t MeasureKernelBytes();
  // Otherwise the kernel would go on holding that for minutes after the close.
  void ResetOnClose();

 private:
  void OnRead(std::size_t size);
  absl::Status Decrypt(std::string_view bytes);
  // Returns how many bytes the user gave.
  std::size_t WriteOnce();
  // Keeps what the kernel does not take.
  void Transmit(std::string_view bytes);
  void Break(const absl::Status& why);
  void AwaitRoom();

  EventLoop& loop_;
  Socket socket_;
  const std::unique_ptr<TlsStream> tls_;
  // Null once closed.
  User* user_;
  std::string unsent_;
  std::size_t written_bytes_ = 0;
  // Why a write failed.
  absl::Status broken_;
  bool heard_ = false;
  bool established_ = false;
  bool reading_ = false;
  bool writing_ = false;
  bool write_scheduled_ = false;
  bool awaiting_room_ = false;
  // Small, so that thousands of quiet connections cost little.
  std::array<char, 4 << 10> input_;
};

}  // namespace watchkv::net
