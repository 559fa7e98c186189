// Slow to compile, like net/io.h: for this room only.
#pragma once

#include "net/account.h"
#include "net/connection.h"
#include "net/session.h"

namespace watchkv::net {

// Serves one client: finds out which HTTP it speaks, and joins that session to the connection.
class ClientConnection final : public Connection::User,
                               public std::enable_shared_from_this<ClientConnection> {
 public:
  ClientConnection(EventLoop& loop, Service service) : loop_(loop), service_(std::move(service)) {}
  ~ClientConnection() override;

  // `on_close` runs once, when the socket has been closed and every call has ended.
  void Start(Socket socket, std::unique_ptr<TlsStream> tls, Budget& budget, Task on_close);
  // Closes once the calls in progress have been answered.
  void Drain();
  void Close();
  // See Session::Sweep.
  void Sweep();
  // It is open only to be told that the server is full.
  bool refused() const { return account_ && account_->refused(); }

 private:
  void OnEstablished() override;
  absl::Status Receive(std::string_view bytes) override;
  absl::Status TakeOutput(std::string& out) override;
  bool wants_input() const override;
  std::size_t input_allowance() const override { return input_allowance_; }
  void OnWritten() override;
  void OnClosed(const absl::Status& why) override;
  std::string AnswerToPlainText(std::string_view bytes) const override;

  // Starts the session, once the first bytes tell which HTTP it is.
  bool Greet(std::string_view bytes);
  // Tells the client why, if it is listening, and closes.
  void Dismiss(const absl::Status& why);
  // Ends the calls of a closed connection, some in each turn of the loop.
  void WindDown();
  void ReportOverhead();
  // A control group charges the kernel's side of a socket to us.
  void MeasureKernel();

  EventLoop& loop_;
  Service service_;
  std::shared_ptr<Connection> connection_;
  std::optional<Account> account_;
  // Null at first, and once wound down.
  std::unique_ptr<Session> session_;
  std::string first_bytes_;
  std::size_t input_allowance_ = 32 << 10;
  Timer deadline_{loop_};
  // What the kernel held when it was last asked, and how much had been written by then.
  std::size_t kernel_bytes_ = 0;
  std::size_t measured_at_bytes_ = 0;
  Timer next_measure_{loop_};
  Task on_close_;
};

}  // namespace watchkv::net
