#include "http/bridge.h"

#include "base/log.h"
#include "net/grpc_framing.h"

namespace watchkv::http {
namespace {

// At worst about a millisecond of converting.
constexpr std::size_t kMaxInlineBytes = 16 << 10;

}  // namespace

Bridge::Bridge(Context& context, std::shared_ptr<net::Exchange> exchange, Converter reply_to_text)
    : context_(context),
      exchange_(std::move(exchange)),
      reply_to_text_(std::move(reply_to_text)),
      deadline_(context.loop) {}

void Bridge::Open(const api::Method& method) {
  if (const auto text = exchange_->request().header("grpc-timeout"); !text.empty()) {
    const auto timeout = net::ParseTimeout(text);
    if (!timeout) return Finish(Invalid("malformed Grpc-Timeout " + Quoted(text)));
    deadline_.Start(*timeout,
                    [this] { Finish(absl::DeadlineExceededError("context deadline exceeded")); });
  }
  handler_ = context_.methods.Open(method, *this);
}

std::string_view Bridge::metadata(std::string_view name) const {
  const net::HttpRequest& request = exchange_->request();
  const std::string_view value = request.header(name);
  return value.empty() ? request.header("grpc-metadata-" + std::string(name)) : value;
}

void Bridge::Deliver(std::string_view message) {
  meter().Received(message.size());
  if (!std::exchange(had_message_, true)) {
    if (const absl::Status kept = Keep(message.size()); !kept.ok()) return Finish(kept);
  }
  handler_->OnMessage(message);
}

void Bridge::Convert(const Converter& converter, std::string input,
                     absl::AnyInvocable<void(Result<std::string>)> done) {
  if (input.size() <= kMaxInlineBytes) return done(converter(input));
  context_.transcoders.Submit([this, &loop = context_.loop, alive = weak_from_this(), converter,
                               input = std::move(input), done = std::move(done)]() mutable {
    if (alive.expired()) return;
    loop.Post([this, alive, output = converter(input), done = std::move(done)]() mutable {
      if (const auto self = alive.lock(); self && exchange_->open()) done(std::move(output));
    });
  });
}

void Bridge::SetRequestBytes(std::size_t bytes) {
  request_bytes_ = bytes;
  exchange_->SetHeldBytes(request_bytes_ + reply_bytes_);
}

void Bridge::Send(std::string message) {
  if (!open()) return;
  meter().Sent(message.size());
  reply_bytes_ += message.size() * reply_weight();
  replies_.push_back(std::move(message));
  Flush();
}

void Bridge::Finish(const absl::Status& status) {
  if (!open()) return;
  meter().End(status.code());
  outcome_ = status;
  Flush();
}

void Bridge::Flush() {
  flushing_ = true;
  while (!converting_reply_ && !replies_.empty()) {
    std::string reply = std::move(replies_.front());
    replies_.pop_front();
    converting_reply_ = true;
    const std::size_t size = reply.size();
    Convert(reply_to_text_, std::move(reply), [this, size](Result<std::string> text) {
      reply_bytes_ -= size * reply_weight();
      exchange_->SetHeldBytes(request_bytes_ + reply_bytes_);
      OnConverted(std::move(text));
    });
  }
  flushing_ = false;
  exchange_->SetHeldBytes(request_bytes_ + reply_bytes_);
  if (outcome_ && !converting_reply_ && exchange_->open()) Conclude(*outcome_);
}

void Bridge::OnConverted(Result<std::string> text) {
  converting_reply_ = false;
  if (text.ok()) {
    Emit(*std::move(text));
  } else {
    meter().End(text.status().code());
    outcome_ = text.status();
    replies_.clear();
  }
  if (flushing_) return;
  Flush();
  OnWritable();
}

void Bridge::OnWritable() {
  if (writable()) handler_->OnWritable();
}

void Bridge::OnDrain() {
  if (open()) handler_->OnDrain();
}

void Bridge::OnClose() {
  meter().End(absl::StatusCode::kCancelled);
  deadline_.Cancel();
  handler_.reset();
}

}  // namespace watchkv::http
