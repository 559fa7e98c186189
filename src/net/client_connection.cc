#include "net/client_connection.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "net/http1_session.h"
#include "net/http2_session.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

constexpr std::string_view kHttp2Preface = NGHTTP2_CLIENT_MAGIC;
// So much may sit in a socket unnoticed, which spares small replies a system call.
constexpr std::size_t kUnmeasuredBytes = 16 << 10;
constexpr std::size_t kLeastAllowanceBytes = 8 << 10;

// A full read may be part of one value, or thousands of new watches. So each connection is allowed
// what would take it about the same time.
std::size_t AllowanceAfter(std::size_t bytes, Clock::duration taken) {
  constexpr Clock::duration kTurn = std::chrono::milliseconds(2);
  return std::clamp<std::size_t>(bytes * kTurn.count() / (taken.count() + 1), kLeastAllowanceBytes,
                                 kMaxSocketReadBytes);
}

absl::Status GoesOn(bool well) {
  return well ? absl::OkStatus() : absl::InvalidArgumentError("not valid HTTP");
}

// Anyone can cause these, so they must not fill the log.
void LogRejection(const std::string& address, const absl::Status& why) {
  constexpr std::chrono::seconds kPeriod{10};
  constexpr int kMostPerPeriod = 10;
  thread_local Clock::time_point period_end;
  thread_local int count = 0;
  if (Clock::now() >= period_end) {
    period_end = Clock::now() + kPeriod;
    count = 0;
  }
  if (++count > kMostPerPeriod) return;
  LogWarning(fmt::format("rejected a connection from {}: {}",
                         address.empty() ? "a Unix socket" : address, std::string(why.message())));
}

}  // namespace

ClientConnection::~ClientConnection() {
  if (connection_) connection_->Abandon();
}

void ClientConnection::Start(Socket socket, std::unique_ptr<TlsStream> tls, Budget& budget,
                             Task on_close) {
  on_close_ = std::move(on_close);
  account_.emplace(budget, loop_, [weak = weak_from_this()](const absl::Status& why) {
    if (const auto self = weak.lock()) self->Dismiss(why);
  });
  deadline_.Start(refused() ? kRefusalTime : budget.limits().request_patience, [this] { Close(); });
  // Otherwise the kernel would hold megabytes for each client that does not read.
  const int most_unsent = kSocketWriteBytes;
  setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent, sizeof(int));
  connection_ = std::make_shared<Connection>(loop_, std::move(socket), std::move(tls), *this);
  service_.client_address = connection_->remote_address_and_port();
  connection_->Start();
}

void ClientConnection::Drain() {
  if (session_) return session_->Drain();
  loop_.AtEndOfTurn([self = shared_from_this()] { self->Close(); });
}

void ClientConnection::Close() { connection_->Close(absl::OkStatus()); }

void ClientConnection::Dismiss(const absl::Status& why) {
  if (session_) session_->Dismiss(why);
  if (connection_->MeasureKernelBytes() >= kUnmeasuredBytes) connection_->ResetOnClose();
  connection_->Write();
  Close();
}

void ClientConnection::Sweep() {
  // While it has replies to take, nothing is read from it.
  if (session_ && connection_->unsent_bytes() == 0) session_->Sweep();
}

void ClientConnection::OnEstablished() {
  service_.tls = connection_->tls() != nullptr;
  if (service_.tls) service_.certificate_name = connection_->tls()->certificate_name();
}

absl::Status ClientConnection::Receive(std::string_view bytes) {
  const Clock::time_point start = Clock::now();
  account_->NoteInput(start);
  const bool well = session_ ? session_->Receive(bytes) : Greet(bytes);
  if (bytes.size() >= kLeastAllowanceBytes) {
    input_allowance_ = AllowanceAfter(bytes.size(), Clock::now() - start);
  }
  ReportOverhead();
  return GoesOn(well);
}

bool ClientConnection::Greet(std::string_view bytes) {
  first_bytes_ += bytes;
  Task want_write = [this] { connection_->ScheduleWrite(); };
  if (first_bytes_.starts_with(kHttp2Preface)) {
    session_ = std::make_unique<Http2Session>(loop_, service_, *account_, std::move(want_write));
  } else if (!kHttp2Preface.starts_with(first_bytes_)) {
    session_ = MakeHttp1Session(loop_, service_, *account_, std::move(want_write));
  }
  if (session_ && !refused()) deadline_.Cancel();
  return !session_ || session_->Receive(std::exchange(first_bytes_, {}));
}

absl::Status ClientConnection::TakeOutput(std::string& out) {
  return GoesOn(!session_ || session_->TakeOutput(out));
}

// A client that is not taking its replies does not get to ask for more.
bool ClientConnection::wants_input() const {
  return connection_->unsent_bytes() == 0 && (!session_ || session_->wants_input());
}

void ClientConnection::OnWritten() {
  if (connection_->written_bytes() - measured_at_bytes_ >= kUnmeasuredBytes) MeasureKernel();
  ReportOverhead();
  if (!session_ || connection_->unsent_bytes() > 0 || !session_->done()) return;
  connection_->EndOutput();
  Close();
}

void ClientConnection::ReportOverhead() {
  account_->SetOverhead(connection_->unsent_bytes() + kernel_bytes_ +
                        (session_ ? session_->overhead_bytes() : 0));
}

void ClientConnection::MeasureKernel() {
  measured_at_bytes_ = connection_->written_bytes();
  kernel_bytes_ = connection_->MeasureKernelBytes();
  if (kernel_bytes_ < kUnmeasuredBytes) kernel_bytes_ = 0;
  if (kernel_bytes_ == 0 || next_measure_.running()) return;
  // Nothing tells when the client has taken it.
  next_measure_.Start(account_->limits().stall_patience / 10, [this] {
    MeasureKernel();
    ReportOverhead();
  });
}

void ClientConnection::OnClosed(const absl::Status& why) {
  if (absl::IsUnauthenticated(why)) LogRejection(service_.client_address, why);
  deadline_.Cancel();
  next_measure_.Cancel();
  WindDown();
}

void ClientConnection::WindDown() {
  const auto self = shared_from_this();
  if (session_ && !session_->EndSomeCalls()) return loop_.Post([self] { self->WindDown(); });
  session_.reset();
  account_.reset();
  std::exchange(on_close_, nullptr)();
}

std::string ClientConnection::AnswerToPlainText(std::string_view bytes) const {
  constexpr std::string_view kAdvice = "watchkv: this port speaks TLS; use https://";
  if (bytes.starts_with(kHttp2Preface)) return Http2Session::Farewell(kAdvice);
  if (!absl::ascii_isupper(bytes.front())) return {};
  return fmt::format("HTTP/1.0 400 Bad Request\r\nContent-Length: {}\r\n\r\n{}\n",
                     kAdvice.size() + 1, kAdvice);
}

}  // namespace watchkv::net
