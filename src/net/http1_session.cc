#include "net/http1_session.h"

#include <absl/strings/ascii.h>

#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

#include "net/exchange.h"
#include "net/limits.h"

namespace watchkv::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr int kHttp11 = 11;

void Append(std::string& out, const auto& buffers) {
  for (const auto buffer : boost::beast::buffers_range_ref(buffers)) {
    out.append(static_cast<const char*>(buffer.data()), buffer.size());
  }
}

// Keeps one request's head, and points at each piece of its body as it goes by.
class RequestParser final : public http::basic_parser<true> {
 public:
  RequestParser() {
    header_limit(kMaxHeaderBytes);
    // A stream's body has no end, so the routes limit each message instead.
    body_limit(UINT64_MAX);
  }

  std::size_t field_bytes() const {
    return request.headers.size() * sizeof(HttpHeaders::value_type);
  }

  HttpRequest request;
  int version = kHttp11;
  std::size_t head_bytes = 0;
  std::string_view body;

 private:
  void on_request_impl(http::verb, Text method, Text target, int given, error_code&) override {
    request.method = method;
    request.target = target;
    version = given;
  }
  void on_field_impl(http::field, Text name, Text value, error_code&) override {
    if (is_header_done()) return;  // A trailer.
    request.headers.emplace_back(absl::AsciiStrToLower({name.data(), name.size()}), value);
  }
  void on_header_impl(error_code& error) override {
    // Beast would take the body for the next request.
    if (!chunked() && !request.header("transfer-encoding").empty()) {
      error = http::error::bad_transfer_encoding;
    }
  }
  std::size_t on_body_impl(Text piece, error_code&) override { return (body = piece).size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

// One exchange at a time: a pipelined request waits until the response before it has gone.
class Http1Session final : public Session {
 public:
  using Session::Session;
  // NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory.
  ~Http1Session() override {
    if (exchange_) exchange_->Detach();
  }

  bool Receive(std::string_view bytes) override {
    if (!deaf_) input_.append(bytes);
    Parse();
    WantWrite();
    return true;
  }

  bool TakeOutput(std::string& out) override {
    do {
      Parse();
      if (std::exchange(continue_owed_, false)) out += "HTTP/1.1 100 Continue\r\n\r\n";
    } while (exchange_ && MoveResponse(out) && out.size() < kSocketWriteBytes);
    return !broken_;
  }

  // Reading goes on during a response, or a client's departure would go unnoticed.
  bool wants_input() const override { return input_.size() < kMaxSocketReadBytes; }

  std::size_t overhead_bytes() const override {
    return input_.size() + (parser_ ? parser_->head_bytes + parser_->field_bytes() : 0);
  }

  void Sweep() override {
    if (exchange_) exchange_->Sweep();
  }

  void Drain() override {
    last_ = draining_ = true;
    if (exchange_ && exchange_->handler()) exchange_->handler()->OnDrain();
    WantWrite();
  }

  bool done() const override { return !exchange_ && (deaf_ || draining_ || (last_ && !parser_)); }

 private:
  void Parse() {
    std::string_view rest = input_;
    while (!rest.empty() && MayParse() && ParseSome(rest)) {
    }
    input_.erase(0, deaf_ ? input_.size() : input_.size() - rest.size());
    if (input_.empty()) input_.shrink_to_fit();
    // With no exchange, nothing else would end a request that never gets finished.
    if (!parser_ || exchange_ || deaf_) return patience_.Cancel();
    if (patience_.running()) return;
    patience_.Start(account().limits().request_patience, [this] {
      deaf_ = true;
      if (!parser_->is_header_done()) {
        NewExchange({});
        exchange_->Respond(408, kPlainText, std::string(Impatience().message()) + "\n");
      }
      WantWrite();
    });
  }

  bool MayParse() const {
    if (deaf_) return false;
    return parser_ ? !exchange_ || !exchange_->paused() : !exchange_ && !last_;
  }

  // Returns whether there is any point in going on.
  bool ParseSome(std::string_view& rest) {
    if (!parser_) parser_.emplace();
    const bool had_head = parser_->is_header_done();
    error_code error;
    const std::size_t used = parser_->put(boost::asio::buffer(rest.data(), rest.size()), error);
    rest.remove_prefix(used);
    // Beast's own limit starts afresh with each read, and leaves out a chunk's size line.
    const bool unfinished = error == http::error::need_more;
    parser_->head_bytes = had_head ? 0 : parser_->head_bytes + used;
    if (parser_->head_bytes + (unfinished ? rest.size() : 0) > kMaxHeaderBytes) {
      error = http::error::header_limit;
    } else if (unfinished) {
      return false;
    }
    if (error) {
      Reject(error, had_head);
      return false;
    }
    if (!had_head && parser_->is_header_done()) Begin();
    PassOn(std::exchange(parser_->body, {}));
    if (parser_->is_done()) {
      parser_.reset();
      if (exchange_) exchange_->EndBody();
    }
    return true;
  }

  void NewExchange(HttpRequest request) {
    exchange_ = std::make_shared<Exchange>(*this, std::move(request), [this] { WantWrite(); });
    head_sent_ = false;
    dropped_bytes_ = 0;
  }

  void Begin() {
    version_ = parser_->version;
    last_ = !parser_->keep_alive();
    NewExchange(std::move(parser_->request));
    Exchange::Start(exchange_);
    if (parser_->is_done() || version_ != kHttp11 || !exchange_->expects_continue()) return;
    // After a refusal there is no telling whether a body or a new request would come next.
    (exchange_->responding() ? deaf_ : continue_owed_) = true;
  }

  void PassOn(std::string_view body) {
    if (body.empty()) return;
    if (exchange_ && exchange_->PassBody(body)) return;
    // A client may not look at its answer before it has sent everything.
    dropped_bytes_ += body.size();
    if (dropped_bytes_ > kMaxDroppedBodyBytes) deaf_ = true;
  }

  void Reject(const error_code& error, bool had_head) {
    deaf_ = true;
    if (!had_head) NewExchange({});
    if (!exchange_) return;
    broken_ = exchange_->responding() && !exchange_->ended();
    if (error == http::error::header_limit) return exchange_->RefuseHeaders();
    exchange_->Respond(400, kPlainText,
                       "watchkv: not a valid HTTP request: " + error.message() + "\n");
  }

  // Returns whether the response is complete.
  bool MoveResponse(std::string& out) {
    if (!exchange_->responding()) return false;
    if (!std::exchange(head_sent_, true)) AppendHead(out);
    bool writable_again = false;
    while (exchange_->output_bytes() > 0 && out.size() < kSocketWriteBytes) {
      const std::size_t left = exchange_->piece_bytes();
      const std::size_t count = std::min(left, kSocketWriteBytes);
      if (chunked_ && !mid_piece_) Append(out, http::chunk_header(left));
      writable_again |= exchange_->MoveOutput(out, count);
      mid_piece_ = count < left;
      if (chunked_ && !mid_piece_) Append(out, http::chunk_crlf());
    }
    if (writable_again && exchange_->handler()) exchange_->handler()->OnWritable();
    if (!exchange_->ended() || exchange_->output_bytes() > 0) return false;
    if (chunked_) Append(out, http::make_chunk_last());
    std::exchange(exchange_, nullptr)->Detach();
    return true;
  }

  void AppendHead(std::string& out) {
    const Exchange::Head& head = exchange_->head();
    http::response<http::empty_body> response(http::status::ok, version_);
    for (const auto& [name, value] : head.headers) response.insert(name, value);
    chunked_ = !head.length && version_ == kHttp11;
    // HTTP/1.0 can end a stream only by closing.
    if (!head.length && !chunked_) last_ = true;
    head.length ? response.content_length(*head.length) : response.chunked(chunked_);
    response.keep_alive(!last_ && !deaf_);
    Append(out, http::fields::writer(response, version_, head.status).get());
  }

  std::string input_;
  // Set while a request is coming in.
  std::optional<RequestParser> parser_;
  // Set until the response has gone.
  std::shared_ptr<Exchange> exchange_;
  Timer patience_{loop()};
  std::size_t dropped_bytes_ = 0;
  int version_ = kHttp11;
  bool continue_owed_ = false;
  bool head_sent_ = false;
  bool chunked_ = false;
  bool mid_piece_ = false;
  // No request may follow this one.
  bool last_ = false;
  bool draining_ = false;
  // Nothing more is parsed, not even the rest of this request.
  bool deaf_ = false;
  // The response cannot be completed, and must not look as if it had been.
  bool broken_ = false;
};

}  // namespace

std::unique_ptr<Session> MakeHttp1Session(EventLoop& loop, const Service& service, Account& account,
                                          Task want_write) {
  return std::make_unique<Http1Session>(loop, service, account, std::move(want_write));
}

}  // namespace watchkv::net
