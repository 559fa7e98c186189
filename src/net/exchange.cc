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
  if (const absl::Status room = exchange->CheckRoom(); !room.ok()) {
    return exchange->Respond(429, kPlainText, std::string(room.message()) + "\n");
  }
  exchange->handler_ = exchange->service_.http->Open(exchange);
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
  session_->AddBuffered(piece.size());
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
  session_->RemoveBuffered(std::exchange(held_bytes_, bytes));
  session_->AddBuffered(bytes);
}

absl::Status Exchange::CheckRoom() const {
  return session_ ? session_->CheckBuffered() : absl::OkStatus();
}

bool Exchange::MoveOutput(std::string& out, std::size_t count) {
  const bool was_writable = writable();
  output_bytes_ -= count;
  session_->RemoveBuffered(count);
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
  std::exchange(session_, nullptr)->RemoveBuffered(output_bytes_ + held_bytes_);
  output_.clear();
  if (handler_) std::exchange(handler_, nullptr)->OnClose();
}

}  // namespace watchkv::net
