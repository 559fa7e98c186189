#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "http/context.h"
#include "net/exchange.h"

namespace watchkv::http {

// An HTTP exchange that a method of the table takes for a call. It turns the method's messages
// into text, in order; a subclass says how, and where the requests come from.
class Bridge : public net::Call, public net::ExchangeHandler {
 public:
  // May run on any thread, but never twice at once for one call.
  using Converter = std::function<Result<std::string>(const std::string&)>;

  void Send(std::string message) final;
  void Finish(const absl::Status& status) final;
  std::string_view metadata(std::string_view name) const override;
  std::string_view certificate_name() const final { return exchange_->certificate_name(); }
  std::string_view client_address() const final { return exchange_->service().client_address; }
  bool is_grpc() const final { return false; }
  bool open() const final { return !outcome_ && exchange_->open(); }
  bool writable() const final { return open() && !converting_reply_ && exchange_->writable(); }
  absl::Status CheckRoom() const final { return exchange_->CheckRoom(); }
  absl::Status Keep(std::size_t bytes) final { return exchange_->Keep(bytes); }
  void Release(std::size_t bytes) final { exchange_->Release(bytes); }
  // Encoded, parsed, and as text.
  std::size_t reply_weight() const final { return 4; }

  void OnWritable() final;
  void OnDrain() final;
  void OnClose() override;

 protected:
  Bridge(Context& context, std::shared_ptr<net::Exchange> exchange, Converter reply_to_text);

  // Opens the method, unless the request's deadline is malformed.
  void Open(const api::Method& method);
  void Deliver(std::string_view message);
  // Passes the result to `done` on this loop, unless the exchange has ended: at once for a small
  // input, and otherwise after a worker has done it.
  void Convert(const Converter& converter, std::string input,
               absl::AnyInvocable<void(Result<std::string>)> done);
  // What the subclass holds of requests, for the connection's limit.
  void SetRequestBytes(std::size_t bytes);

  virtual void Emit(std::string text) = 0;
  // Comes once, after the last Emit, and must end the exchange.
  virtual void Conclude(const absl::Status& status) = 0;

  net::Exchange& exchange() const { return *exchange_; }
  net::CallHandler& handler() const { return *handler_; }

 private:
  void Flush();
  void OnConverted(Result<std::string> text);

  Context& context_;
  const std::shared_ptr<net::Exchange> exchange_;
  const Converter reply_to_text_;
  std::unique_ptr<net::CallHandler> handler_;
  net::Timer deadline_;
  std::list<std::string> replies_;
  std::size_t reply_bytes_ = 0;
  std::size_t request_bytes_ = 0;
  std::optional<absl::Status> outcome_;
  bool converting_reply_ = false;
  bool flushing_ = false;
  bool had_message_ = false;
};

// For a method whose one request is in the URL's query.
class QueryBridge : public Bridge {
 public:
  void Start(const api::Method& method, std::string_view request) {
    Open(method);
    if (open()) Deliver(request);
  }

  void PauseReading() final {}
  void ResumeReading() final {}
  void OnBody(std::string_view) final {}
  void OnBodyEnd() final {}

 protected:
  using Bridge::Bridge;
};

}  // namespace watchkv::http
