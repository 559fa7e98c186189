#include "net/http2_exchange.h"

namespace watchkv::net {
namespace {

// nghttp2 copies the name, and puts it in lower case.
nghttp2_nv HeaderField(std::string_view name, std::string_view value) {
  return Http2Header(name, value, NGHTTP2_NV_FLAG_NONE);
}

}  // namespace

void Http2Exchange::OnHeaders(const HeaderBlock& headers) {
  HttpRequest request{headers.method(), headers.path()};
  if (!headers.authority().empty()) request.headers.emplace_back("host", headers.authority());
  headers.ForEach([&request](std::string_view name, std::string_view value) {
    request.headers.emplace_back(name, value);
  });
  exchange_ = std::make_shared<Exchange>(session_, std::move(request), [this] { OnChange(); });
  if (headers.too_large()) return exchange_->RefuseHeaders();
  Exchange::Start(exchange_);
  if (exchange_->responding() || !exchange_->expects_continue()) return;
  const nghttp2_nv go_on = HeaderField(":status", "100");
  nghttp2_submit_headers(session_.raw(), NGHTTP2_FLAG_NONE, stream_id_, nullptr, &go_on, 1,
                         nullptr);
}

void Http2Exchange::OnData(std::string_view data) {
  withheld_bytes_ += data.size();
  if (!exchange_->PassBody(data)) dropped_bytes_ += data.size();
  OnChange();
}

void Http2Exchange::OnRequestEnd() { exchange_->EndBody(); }

void Http2Exchange::OnChange() {
  if (withheld_bytes_ > 0 && !exchange_->paused() && dropped_bytes_ <= kMaxDroppedBodyBytes) {
    nghttp2_session_consume_stream(session_.raw(), stream_id_, std::exchange(withheld_bytes_, 0));
  }
  if (exchange_->responding() && !std::exchange(head_submitted_, true)) SubmitHead();
  if (std::exchange(output_deferred_, false)) {
    nghttp2_session_resume_data(session_.raw(), stream_id_);
  }
  session_.WantWrite();
}

void Http2Exchange::SubmitHead() {
  const Exchange::Head& head = exchange_->head();
  const std::string status = std::to_string(head.status);
  const std::string length = std::to_string(head.length.value_or(0));
  std::vector<nghttp2_nv> headers{HeaderField(":status", status)};
  for (const auto& [name, value] : head.headers) headers.push_back(HeaderField(name, value));
  if (head.length) headers.push_back(HeaderField("content-length", length));
  const nghttp2_data_provider body = Http2Session::BodyOf(*this);
  nghttp2_submit_response(session_.raw(), stream_id_, headers.data(), headers.size(), &body);
}

ssize_t Http2Exchange::PlanOutput(std::size_t room, std::uint32_t& flags) {
  const std::size_t count = std::min(room, exchange_->output_bytes());
  const bool last = exchange_->ended() && count == exchange_->output_bytes();
  output_deferred_ = count == 0 && !last;
  if (output_deferred_) return NGHTTP2_ERR_DEFERRED;
  flags |= NGHTTP2_DATA_FLAG_NO_COPY | (last ? NGHTTP2_DATA_FLAG_EOF : 0);
  return static_cast<ssize_t>(count);
}

void Http2Exchange::OnWritable() {
  if (exchange_->writable() && exchange_->handler()) exchange_->handler()->OnWritable();
}

void Http2Exchange::OnDrain() {
  if (ExchangeHandler* handler = exchange_->handler()) handler->OnDrain();
}

}  // namespace watchkv::net
