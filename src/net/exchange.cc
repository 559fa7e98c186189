#include "net/exchange.h"

#include <absl/strings/ascii.h>

#include "net/limits.h"
#include "net/session.h"

namespace watchkv::net {

std::string_view HttpRequest::header(std::string_view name) const {
  for (const auto& [given_name, value] : headers) {
    if (given_name == name) return value;
  }
  return {};
}

Exchange::Exchange(Session& session, HttpRequest request, Task on_change)
    : session_(&session),
      service_(session.service()),
      request_(std::move(request)),
      on_change_(std::move(on_change)) {}

void Exchange::Start(const std::shared_ptr<Exchange>& exchange) {
  const HttpRequest& request = exchange->request();
  std::size_t bytes = kKeptBytesPerCall + request.target.size();
  for (const auto& header : request.headers) {
    bytes += sizeof(header) + header.first.size() + header.second.size();
  }
  absl::Status room = exchange->CheckRoom();
  if (room.ok()) room = exchange->Keep(bytes);
  if (!room.ok()) {
    return exchange->Respond(429, kPlainText, std::string(room.message()) + "\n");
  }
  exchange->handler_ = exchange->service_.http->Open(exchange);
}

void Exchange::RefuseHeaders() {
  Respond(431, kPlainText,
          "watchkv: request headers exceed " + std::to_string(kMaxHeaderBytes) + " bytes\n");
}

bool Exchange::PassBody(std::string_view piece) {
  silent_sweeps_ = 0;
  if (!handler()) return false;
  handler_->OnBody(piece);
  return true;
}

void Exchange::EndBody() {
  body_ended_ = true;
  if (handler()) handler_->OnBodyEnd();
}

void Exchange::Sweep() {
  // Once a stream is being answered, its body may stay open for further requests.
  const bool unfinished = open() && !body_ended_ && !paused_ && !responding();
  silent_sweeps_ = unfinished ? silent_sweeps_ + 1 : 0;
  if (silent_sweeps_ <= kSweepsOfPatience) return;
  Respond(408, kPlainText, std::string(session_->Impatience().message()) + "\n");
}

bool Exchange::expects_continue() const {
  return absl::AsciiStrToLower(std::string(request_.header("expect"))) == "100-continue";
}

void Exchange::AddHeader(std::string_view name, std::string_view value) {
  if (!responding()) head_.headers.emplace_back(name, value);
}

void Exchange::Respond(int status, std::string_view content_type, std::string body) {
  if (!open() || responding()) return;
  AddHeader("Content-Type", content_type);
  head_.status = status;
  head_.length = body.size();
  if (request_.method != "HEAD") Queue(std::move(body));
  End();
}

void Exchange::BeginStream(int status, std::string_view content_type) {
  if (!open() || responding()) return;
  AddHeader("Content-Type", content_type);
  head_.status = status;
  on_change_();
}

void Exchange::Write(std::string piece) {
  if (!open()) return;
  Queue(std::move(piece));
  on_change_();
}

void Exchange::Queue(std::string piece) {
  // An empty chunk would end the stream.
  if (piece.empty()) return;
  output_bytes_ += piece.size();
  session_->account().AddBuffered(piece.size());
  output_.push_back(std::move(piece));
}

void Exchange::End() {
  if (!open()) return;
  ended_ = true;
  on_change_();
}

bool Exchange::writable() const { return open() && output_bytes_ < kStreamBacklogBytes; }

void Exchange::SetPaused(bool paused) {
  if (std::exchange(paused_, paused) && !paused && open()) on_change_();
}

void Exchange::SetHeldBytes(std::size_t bytes) {
  if (!session_) return;
  const std::size_t before = std::exchange(held_bytes_, bytes);
  bytes > before ? session_->account().AddBuffered(bytes - before)
                 : session_->account().RemoveBuffered(before - bytes);
}

absl::Status Exchange::CheckRoom() const {
  return session_ ? session_->account().CheckBuffered() : absl::OkStatus();
}

absl::Status Exchange::Keep(std::size_t bytes) {
  if (!session_) return absl::OkStatus();
  absl::Status kept = session_->account().Keep(bytes);
  if (kept.ok()) kept_bytes_ += bytes;
  return kept;
}

void Exchange::Release(std::size_t bytes) {
  if (!session_) return;
  kept_bytes_ -= bytes;
  session_->account().Release(bytes);
}

bool Exchange::MoveOutput(std::string& out, std::size_t count) {
  const bool was_writable = writable();
  output_bytes_ -= count;
  session_->account().RemoveBuffered(count);
  while (count > 0) {
    const std::size_t taken = std::min(count, piece_bytes());
    out.append(output_.front(), sent_, taken);
    count -= taken;
    sent_ += taken;
    if (piece_bytes() > 0) break;
    output_.pop_front();
    sent_ = 0;
  }
  return !was_writable && writable();
}

void Exchange::Detach() {
  Release(kept_bytes_);
  std::exchange(session_, nullptr)->account().RemoveBuffered(output_bytes_ + held_bytes_);
  output_.clear();
  if (handler_) std::exchange(handler_, nullptr)->OnClose();
}

}  // namespace watchkv::net
