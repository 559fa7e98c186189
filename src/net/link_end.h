// Slow to compile, like net/io.h: for this room only.
#pragma once

#include "net/connection.h"
#include "net/link.h"
#include "net/link_framing.h"

namespace watchkv::net {

// What a Link does. It is shared, so that it outlasts a callback that destroys the Link.
class LinkEnd final : public Link,
                      public Connection::User,
                      public std::enable_shared_from_this<LinkEnd> {
 public:
  // `tls` is null for plain text.
  LinkEnd(EventLoop& loop, TlsContext* tls) : loop_(loop), tls_(tls), deadline_(loop) {}

  void Dial(const Url& url);
  void Accept(Socket socket);
  // With no callback.
  void Abandon();

  void SetHandler(LinkHandler& handler) override { handler_ = &handler; }
  void Send(std::string_view head, std::string_view tail) override;
  void Flush() override;
  std::size_t unsent_bytes() const override;
  std::uint64_t received_bytes() const override { return received_bytes_; }
  void SetMaxMessageBytes(std::size_t bytes) override { max_message_bytes_ = bytes; }
  void PauseReading() override { paused_ = true; }
  void ResumeReading() override;
  void CloseWhenSent() override;
  const std::string& remote_address() const override { return remote_address_; }

 private:
  void OnEstablished() override;
  absl::Status Receive(std::string_view bytes) override;
  absl::Status TakeOutput(std::string& out) override;
  bool wants_input() const override { return closing_ || (delivering() && held_.empty()); }
  void OnWritten() override;
  void OnClosed(const absl::Status& why) override;

  // `host` is the server dialled, or null.
  void Attach(Socket socket, const std::string* host);
  void GiveUpLater(const char* why);
  void Admit();
  void Shut();
  absl::Status Deliver(std::string_view bytes);
  void DeliverHeld();
  bool delivering() const { return admitted_ && !paused_ && !closing_ && !closed_; }
  // Runs `step` at the end of the turn, unless the link has closed by then.
  void Soon(absl::AnyInvocable<void()> step);

  EventLoop& loop_;
  TlsContext* const tls_;
  LinkHandler* handler_ = nullptr;
  std::shared_ptr<void> dialling_;
  std::shared_ptr<Connection> connection_;
  std::string remote_address_;
  Timer deadline_;
  LinkDecoder decoder_;
  std::size_t max_message_bytes_ = kFirstMaxMessageBytes;
  // Read before a pause took hold: at most two reads' worth.
  std::string held_;
  // Why the connection ended, if it did so with messages still held.
  std::optional<absl::Status> ending_;
  std::string output_;
  // How much of that the connection has taken.
  std::size_t taken_ = 0;
  bool accepted_ = false;
  // The other side has passed every check.
  std::uint64_t received_bytes_ = 0;
  bool admitted_ = false;
  bool paused_ = false;
  bool drain_owed_ = false;
  bool closing_ = false;
  bool output_ended_ = false;
  bool closed_ = false;
};

}  // namespace watchkv::net
