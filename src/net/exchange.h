// Plain HTTP, the same over HTTP/1.1 and HTTP/2.
#pragma once

#include <absl/status/status.h>

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread.h"
#include "net/service.h"

namespace watchkv::net {

class Exchange;
class Session;

inline constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  // The first value, or empty.
  std::string_view header(std::string_view name) const;

  std::string method;
  std::string target;
  // Names are in lower case, and HTTP/2's authority is here as "host".
  HttpHeaders headers;
};

// The route's side of one exchange.
class ExchangeHandler {
 public:
  virtual ~ExchangeHandler() = default;

  // The bytes are valid only during the callback.
  virtual void OnBody(std::string_view piece) = 0;
  virtual void OnBodyEnd() = 0;
  virtual void OnWritable() = 0;
  // The server is stopping.
  virtual void OnDrain() = 0;
  // The exchange is over, for whatever reason. Never comes during another callback.
  virtual void OnClose() = 0;
};

// One for each loop.
class HttpRouter {
 public:
  virtual ~HttpRouter() = default;

  // Called once the headers are in. With no handler, the body is dropped.
  virtual std::shared_ptr<ExchangeHandler> Open(const std::shared_ptr<Exchange>& exchange) = 0;
};

// One request and its response. Use it only on its loop's thread. Once it has ended, its methods
// do nothing.
class Exchange {
 public:
  struct Head {
    int status = 0;
    HttpHeaders headers;
    // Unset for a stream.
    std::optional<std::size_t> length;
  };

  // `on_change` is called when there is more to send, or reading may go on.
  Exchange(Session& session, HttpRequest request, Task on_change);

  const HttpRequest& request() const { return request_; }
  const Service& service() const { return service_; }
  // See Call::certificate_name.
  std::string_view certificate_name() const { return service_.certificate_name; }

  // For the response, before it begins.
  void AddHeader(std::string_view name, std::string_view value);
  void Respond(int status, std::string_view content_type, std::string body);
  // Or, in pieces. Each is one chunk in HTTP/1.1, whatever its size.
  void BeginStream(int status, std::string_view content_type);
  void Write(std::string piece);
  void End();

  bool open() const { return session_ != nullptr && !ended_; }
  bool responding() const { return head_.status != 0; }
  // Open, with little queued. When that comes true again, the handler gets OnWritable.
  bool writable() const;

  // Pushes back on the client. What is already on its way may still reach the handler.
  void SetPaused(bool paused);
  // Counts what the handler holds against the connection's limit, in place of what it said before.
  void SetHeldBytes(std::size_t bytes);
  absl::Status CheckRoom() const;
  // See Call::Keep.
  absl::Status Keep(std::size_t bytes);
  void Release(std::size_t bytes);

  // The rest is for the session.
  static void Start(const std::shared_ptr<Exchange>& exchange);
  // Null once there is no point in telling it anything.
  ExchangeHandler* handler() const { return open() ? handler_.get() : nullptr; }
  void RefuseHeaders();
  // Returns whether anyone wanted it.
  bool PassBody(std::string_view piece);
  void EndBody();
  // See Session::Sweep.
  void Sweep();
  // The client waits for "100 Continue" before it sends the body.
  bool expects_continue() const;
  bool paused() const { return paused_ && open(); }
  const Head& head() const { return head_; }
  bool ended() const { return ended_; }
  std::size_t output_bytes() const { return output_bytes_; }
  // What is left of the first piece.
  std::size_t piece_bytes() const { return output_.front().size() - sent_; }
  // Moves at most output_bytes(). Returns whether that made the exchange writable again.
  bool MoveOutput(std::string& out, std::size_t count);
  void Detach();

 private:
  void Queue(std::string piece);

  Session* session_;
  const Service service_;
  const HttpRequest request_;
  Task on_change_;
  std::shared_ptr<ExchangeHandler> handler_;
  Head head_;
  std::list<std::string> output_;
  // Of the first piece.
  std::size_t sent_ = 0;
  std::size_t output_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  std::size_t kept_bytes_ = 0;
  int silent_sweeps_ = 0;
  bool body_ended_ = false;
  bool paused_ = false;
  bool ended_ = false;
};

}  // namespace watchkv::net
