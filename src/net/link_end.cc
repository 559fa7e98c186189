#include "net/link_end.h"

#include "net/limits.h"
#include "net/names.h"

namespace watchkv::net {

void LinkEnd::Soon(absl::AnyInvocable<void()> step) {
  loop_.AtEndOfTurn([self = shared_from_this(), step = std::move(step)]() mutable {
    if (!self->closed_) step();
  });
}

void LinkEnd::GiveUpLater(const char* why) {
  constexpr std::chrono::seconds kPatience{10};
  deadline_.Start(kPatience, [this, why] { OnClosed(absl::DeadlineExceededError(why)); });
}

void LinkEnd::Dial(const Url& url) {
  if (url.tls && !tls_) return OnClosed(Invalid("no TLS settings for " + url.ToString()));
  GiveUpLater("timed out while connecting");
  const std::string host = url.socket_path.empty() ? url.host : "localhost";
  dialling_ = ConnectTo(loop_, url, [this, host](Result<Socket> socket) {
    socket.ok() ? Attach(*std::move(socket), &host) : OnClosed(socket.status());
  });
}

void LinkEnd::Accept(Socket socket) {
  accepted_ = true;
  GiveUpLater("timed out in the handshake");
  Attach(std::move(socket), nullptr);
}

void LinkEnd::Attach(Socket socket, const std::string* host) {
  Result<std::unique_ptr<TlsStream>> stream = std::unique_ptr<TlsStream>();
  if (tls_) stream = host ? tls_->Connect(*host) : tls_->Accept();
  if (!stream.ok()) return OnClosed(stream.status());
  connection_ = std::make_shared<Connection>(loop_, std::move(socket), *std::move(stream), *this);
  remote_address_ = connection_->remote_address();
  connection_->Start();
}

void LinkEnd::OnEstablished() {
  if (!accepted_ || !tls_ || tls_->options().skip_client_san_verification) return Admit();
  auto names = connection_->tls()->dns_names();
  if (!names || remote_address_.empty() || connection_->tls()->Covers(remote_address_)) {
    return Admit();
  }
  IsKnownAs(loop_, remote_address_, *std::move(names), [weak = weak_from_this()](bool known) {
    const auto self = weak.lock();
    if (!self || self->closed_) return;
    if (known) return self->Admit();
    self->OnClosed(absl::UnauthenticatedError("TLS: the certificate does not name the address " +
                                              self->remote_address_ + ", which it came from"));
  });
}

void LinkEnd::Admit() {
  admitted_ = true;
  deadline_.Cancel();
  connection_->ScheduleWrite();
  Soon([this] { DeliverHeld(); });
}

absl::Status LinkEnd::Receive(std::string_view bytes) {
  const auto self = shared_from_this();
  received_bytes_ += bytes.size();
  if (held_.empty()) return Deliver(bytes);
  if (!closing_) held_.append(bytes);
  return absl::OkStatus();
}

absl::Status LinkEnd::Deliver(std::string_view bytes) {
  while (delivering()) {
    WATCHKV_ASSIGN_OR_RETURN(const auto message, decoder_.Next(bytes, max_message_bytes_));
    if (!message) break;
    handler_->OnMessage(*message);
  }
  if (!closing_ && !closed_) held_.append(bytes);
  return absl::OkStatus();
}

void LinkEnd::DeliverHeld() {
  if (!admitted_) return;
  const absl::Status delivered = Deliver(std::exchange(held_, {}));
  if (!delivered.ok()) return OnClosed(delivered);
  // The other side may have left while its last messages waited here.
  if (ending_ && (held_.empty() || closing_)) return OnClosed(*ending_);
  connection_->Read();
}

void LinkEnd::ResumeReading() {
  if (std::exchange(paused_, false)) Soon([this] { DeliverHeld(); });
}

void LinkEnd::Send(std::string_view head, std::string_view tail) {
  if (closing_ || closed_) return;
  if (taken_ > output_.size() / 2) output_.erase(0, std::exchange(taken_, 0));
  AppendLinkMessage(output_, head, tail);
  drain_owed_ = true;
  if (admitted_) connection_->ScheduleWrite();
}

void LinkEnd::Flush() {
  // Each write stops after a while, to be fair to other connections.
  for (std::size_t before = SIZE_MAX; admitted_ && unsent_bytes() < before;) {
    before = unsent_bytes();
    if (before > 0) connection_->Write();
  }
}

std::size_t LinkEnd::unsent_bytes() const {
  return output_.size() - taken_ + (connection_ ? connection_->unsent_bytes() : 0);
}

absl::Status LinkEnd::TakeOutput(std::string& out) {
  if (!admitted_) return absl::OkStatus();
  const std::size_t count = std::min(output_.size() - taken_, kSocketWriteBytes);
  out.append(output_, taken_, count);
  taken_ += count;
  if (taken_ == output_.size()) {
    taken_ = 0;
    output_.clear();
    if (output_.capacity() > 4 * kSocketWriteBytes) output_.shrink_to_fit();
  }
  return absl::OkStatus();
}

void LinkEnd::OnWritten() {
  if (!admitted_ || unsent_bytes() > 0) return;
  if (closing_ && !std::exchange(output_ended_, true)) {
    // Closing with input unread would make the kernel drop what it has yet to send.
    connection_->EndOutput();
    GiveUpLater("the other side did not close");
  }
  if (!drain_owed_) return;
  Soon([this] {
    if (unsent_bytes() == 0 && std::exchange(drain_owed_, false)) handler_->OnDrained();
  });
}

void LinkEnd::CloseWhenSent() {
  closing_ = true;
  if (!admitted_ || closed_) return;
  connection_->ScheduleWrite();
  Soon([this] { DeliverHeld(); });
}

void LinkEnd::OnClosed(const absl::Status& why) {
  if (closed_) return;
  if (!ending_ && !held_.empty() && !closing_ && absl::IsUnavailable(why)) {
    ending_ = why;
    return;
  }
  const bool orderly = output_ended_ && absl::IsUnavailable(why);
  Shut();
  loop_.AtEndOfTurn([self = shared_from_this(), why = orderly ? absl::OkStatus() : why] {
    if (self->handler_) self->handler_->OnClosed(why);
  });
}

void LinkEnd::Shut() {
  closed_ = true;
  deadline_.Cancel();
  dialling_.reset();
  if (connection_) connection_->Abandon();
  std::string().swap(output_);
  taken_ = 0;
}

void LinkEnd::Abandon() {
  handler_ = nullptr;
  Shut();
}

}  // namespace watchkv::net
