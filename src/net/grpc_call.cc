#include "net/grpc_call.h"

#include <fmt/core.h>

#include <array>

#include "net/http2_session.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

using Headers = absl::InlinedVector<nghttp2_nv, 5>;

nghttp2_nv Header(std::string_view name, std::string_view value) {
  return Http2Header(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
}

Headers ResponseHeaders(std::string_view http_status = "200") {
  return {Header(":status", http_status), Header("content-type", "application/grpc")};
}

}  // namespace

GrpcCall::GrpcCall(Http2Session& session, std::int32_t stream_id)
    : session_(&session), stream_id_(stream_id), deadline_(session.loop()) {}

void GrpcCall::OnHeader(std::string_view name, std::string_view value) {
  if (name == "grpc-encoding") {
    gzip_ = value == "gzip";
    if (!gzip_ && value != "identity") {
      status_.Update(absl::UnimplementedError(
          fmt::format("grpc: Decompressor is not installed for grpc-encoding \"{}\"", value)));
    }
  } else if (IsKeptMetadata(name)) {
    metadata_.emplace_back(name, value);
  } else if (name == "grpc-timeout") {
    if (const auto timeout = ParseTimeout(value)) {
      deadline_.Start(*timeout, [this] { Expire(); });
    } else {
      status_.Update(absl::InternalError(fmt::format("malformed grpc-timeout: {}", value)));
    }
  }
}

std::string_view GrpcCall::metadata(std::string_view name) const {
  for (const auto& [kept_name, value] : metadata_) {
    if (kept_name == name) return value;
  }
  return {};
}

std::string_view GrpcCall::certificate_name() const {
  return session_ ? session_->service().certificate_name : std::string_view();
}

std::string_view GrpcCall::client_address() const {
  return session_ ? session_->service().client_address : std::string_view();
}

void GrpcCall::OnHeaders(const HeaderBlock& headers) {
  headers.ForEach([this](std::string_view name, std::string_view value) { OnHeader(name, value); });
  if (headers.too_large()) {
    status_.Update(absl::ResourceExhaustedError(
        fmt::format("watchkv: request headers exceed {} bytes", kMaxHeaderBytes)));
  }
  is_grpc_ = headers.is_grpc();
  if (!is_grpc_) status_.Update(absl::InvalidArgumentError("the content-type is not gRPC's"));
  status_.Update(session_->account().CheckBuffered());
  if (status_.ok()) status_ = Keep(kKeptBytesPerCall + headers.kept_bytes());
  if (!status_.ok()) return Finish(status_);
  handler_ = session_->service().grpc->Open(headers.path(), *this);
  if (!handler_) Finish(absl::UnimplementedError(fmt::format("unknown method {}", headers.path())));
}

void GrpcCall::OnData(std::string_view data) {
  if (!open()) return;
  silent_sweeps_ = 0;
  if (paused_) {
    withheld_bytes_ += data.size();
  } else {
    nghttp2_session_consume_stream(session_->raw(), stream_id_, data.size());
    // Most messages arrive whole, and need no copy.
    if (input_.empty()) data = Deliver(data);
  }
  if (data.empty() || !open()) return;
  input_.append(data);
  session_->account().AddBuffered(data.size());
  DeliverBuffered();
  if (input_.empty()) return;
  if (const absl::Status room = session_->account().CheckBuffered(); !room.ok()) Finish(room);
}

void GrpcCall::OnRequestEnd() {
  request_ended_ = true;
  DeliverBuffered();
}

void GrpcCall::ResumeReading() {
  if (!std::exchange(paused_, false) || delivering_ || !open()) return;
  DeliverBuffered();
}

std::string_view GrpcCall::Deliver(std::string_view input) {
  delivering_ = true;
  std::string inflated;
  while (open() && !paused_ && !input.empty()) {
    const auto message = TakeMessage(input, gzip_, session_->service().max_message_bytes, inflated);
    if (!message.ok()) Finish(message.status());
    if (!message.ok() || !*message) break;
    meter().Received((*message)->size());
    if (!std::exchange(had_message_, true)) {
      if (const absl::Status kept = Keep((*message)->size()); !kept.ok()) Finish(kept);
      if (!open()) break;
    }
    handler_->OnMessage(**message);
  }
  delivering_ = false;
  return input;
}

void GrpcCall::DeliverBuffered() {
  const std::size_t used = input_.size() - Deliver(input_).size();
  session_->account().RemoveBuffered(used);
  input_.erase(0, used);
  if (input_.empty()) input_.shrink_to_fit();
  if (paused_ || !open()) return;
  if (withheld_bytes_ > 0) {
    nghttp2_session_consume_stream(session_->raw(), stream_id_, std::exchange(withheld_bytes_, 0));
    session_->WantWrite();
  }
  if (!request_ended_ || std::exchange(half_close_told_, true)) return;
  if (!input_.empty()) return Finish(absl::InternalError("grpc: the request ends in mid-message"));
  handler_->OnHalfClose();
}

bool GrpcCall::writable() const { return open() && output_.bytes() < kStreamBacklogBytes; }

absl::Status GrpcCall::CheckRoom() const {
  return session_ ? session_->account().CheckBuffered() : absl::OkStatus();
}

absl::Status GrpcCall::Keep(std::size_t bytes) {
  if (!session_) return absl::OkStatus();
  WATCHKV_RETURN_IF_ERROR(session_->account().Keep(bytes));
  kept_bytes_ += bytes;
  return absl::OkStatus();
}

void GrpcCall::Release(std::size_t bytes) {
  if (!session_) return;
  kept_bytes_ -= bytes;
  session_->account().Release(bytes);
}

void GrpcCall::Send(std::string message) {
  if (!open()) return;
  meter().Sent(message.size());
  const std::size_t before = output_.bytes();
  output_.Push(std::move(message));
  session_->account().AddBuffered(output_.bytes() - before);
  if (!std::exchange(responding_, true)) {
    const Headers headers = ResponseHeaders();
    const nghttp2_data_provider body = Http2Session::BodyOf(*this);
    nghttp2_submit_response(session_->raw(), stream_id_, headers.data(), headers.size(), &body);
  }
  WakeOutput();
}

void GrpcCall::Finish(const absl::Status& status) {
  if (!open()) return;
  finished_ = true;
  meter().End(status.code());
  status_ = status;
  if (!responding_) SubmitStatus();
  WakeOutput();
}

void GrpcCall::Expire() {
  // The status would wait behind messages that the client is not taking.
  if (output_.bytes() > 0) {
    nghttp2_submit_rst_stream(session_->raw(), NGHTTP2_FLAG_NONE, stream_id_, NGHTTP2_CANCEL);
    session_->WantWrite();
  }
  Finish(absl::DeadlineExceededError("context deadline exceeded"));
}

void GrpcCall::WakeOutput() {
  if (std::exchange(output_deferred_, false)) {
    nghttp2_session_resume_data(session_->raw(), stream_id_);
  }
  session_->WantWrite();
}

void GrpcCall::SubmitStatus() {
  const std::string code = std::to_string(status_.raw_code());
  const std::string message = EncodeStatusMessage(std::string(status_.message()));
  Headers headers = responding_ ? Headers() : ResponseHeaders(is_grpc_ ? "200" : "415");
  headers.push_back(Header("grpc-status", code));
  if (!message.empty()) headers.push_back(Header("grpc-message", message));
  if (responding_) {
    nghttp2_submit_trailer(session_->raw(), stream_id_, headers.data(), headers.size());
  } else {
    headers.push_back(Header("grpc-accept-encoding", "gzip"));
    nghttp2_submit_response(session_->raw(), stream_id_, headers.data(), headers.size(), nullptr);
  }
}

ssize_t GrpcCall::PlanOutput(std::size_t room, std::uint32_t& flags) {
  const std::size_t count = std::min(room, output_.bytes());
  if (finished_ && count == output_.bytes()) {
    flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    SubmitStatus();
  } else if (count == 0) {
    output_deferred_ = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  return static_cast<ssize_t>(count);
}

bool GrpcCall::MoveOutput(std::string& out, std::size_t count) {
  const bool was_writable = writable();
  output_.MoveTo(out, count);
  session_->account().RemoveBuffered(count);
  return !was_writable && writable();
}

void GrpcCall::OnWritable() {
  if (writable()) handler_->OnWritable();
}

void GrpcCall::Sweep() {
  const bool unfinished = open() && !paused_ && (!input_.empty() || handler_->awaits_request());
  silent_sweeps_ = unfinished ? silent_sweeps_ + 1 : 0;
  if (silent_sweeps_ > kSweepsOfPatience) Finish(session_->Impatience());
}

void GrpcCall::OnDrain() {
  if (open() && handler_) handler_->OnDrain();
}

void GrpcCall::Detach() {
  meter().End(absl::StatusCode::kCancelled);
  session_->account().RemoveBuffered(input_.size() + output_.bytes());
  Release(kept_bytes_);
  session_ = nullptr;
  deadline_.Cancel();
  handler_.reset();
}

}  // namespace watchkv::net
