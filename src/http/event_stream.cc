#include "http/event_stream.h"

#include <fmt/core.h>

#include "base/text.h"
#include "http/bridge.h"
#include "http/errors.h"
#include "http/event_writer.h"
#include "http/gateway.h"
#include "http/watch_query.h"

namespace watchkv::http {
namespace {

using std::chrono::milliseconds;

// Below the idle timeout of the usual proxies.
constexpr milliseconds kKeepAliveInterval = std::chrono::seconds(15);
// EventSource reconnects whenever a stream ends, and stops only at an HTTP error, whose reason it
// hides from the page. So the reason goes in a last event, with this id, which is then refused.
constexpr std::string_view kEndedId = "ended";

Bridge::Converter ResponseToEvents(const v1::WatchRequest& request, std::uint64_t seen) {
  return [writer = std::make_shared<EventWriter>(request, seen)](
             const std::string& encoded) -> Result<std::string> {
    v1::WatchResponse response;
    if (!response.ParseFromString(encoded)) return absl::InternalError("watchkv: a bad response");
    return writer->Write(response);
  };
}

class EventStream final : public QueryBridge {
 public:
  EventStream(Context& context, const std::shared_ptr<net::Exchange>& exchange,
              const v1::WatchRequest& request, std::uint64_t seen, std::string_view ticket)
      : QueryBridge(context, exchange, ResponseToEvents(request, seen)),
        ticket_(ticket),
        resumed_(request.has_resume()),
        keep_alive_interval_(request.progress_interval_ms() == 0
                                 ? kKeepAliveInterval
                                 : milliseconds(request.progress_interval_ms())),
        keep_alive_(context.loop) {}

  std::string_view metadata(std::string_view name) const override {
    return name == "token" && !ticket_.empty() ? ticket_ : Bridge::metadata(name);
  }

  // A URL ends up in logs, so nobody should get used to putting a whole token there.
  bool MisusesTicket(api::Gate& gate) const {
    return !ticket_.empty() && gate.Recall(*this).user() != nullptr &&
           gate.policy().settings.enabled();
  }

  void OnClose() override {
    keep_alive_.Cancel();
    Bridge::OnClose();
  }

 private:
  void Emit(std::string text) override {
    if (!exchange().responding()) {
      exchange().AddHeader("Cache-Control", "no-store");
      // Otherwise nginx holds events back.
      exchange().AddHeader("X-Accel-Buffering", "no");
      exchange().BeginStream(200, "text/event-stream");
      KeepAliveLater();
    }
    exchange().Write(std::move(text));
  }

  void KeepAliveLater() {
    keep_alive_.Start(keep_alive_interval_, [this] {
      if (exchange().writable()) exchange().Write(": keep-alive\n\n");
      KeepAliveLater();
    });
  }

  void Conclude(const absl::Status& status) override {
    const std::string reason(status.message());
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      // The client is to come back, with the id that it has.
      Emit(fmt::format(": {}\n\n", Escape(reason)));
    } else if (exchange().responding() || resumed_) {
      const std::int64_t code = status.raw_code();
      Emit(fmt::format("data: {}id: {}\n\n",
                       JsonLine({{"type", "ended"}, {"code", code}, {"reason", reason}}),
                       kEndedId));
    } else {
      return RespondWithError(exchange(), status);
    }
    exchange().End();
  }

  const std::string ticket_;
  const bool resumed_;
  const milliseconds keep_alive_interval_;
  net::Timer keep_alive_;
};

std::string_view ValueIn(const net::Target& target, std::string_view parameter) {
  for (const auto& [name, value] : target.query) {
    if (name == parameter) return value;
  }
  return {};
}

std::string_view LastIdOf(const net::HttpRequest& request, const net::Target& target) {
  // On a reconnection the query is still the first attempt's, so the header is newer.
  if (const auto id = request.header("last-event-id"); !id.empty()) return id;
  return ValueIn(target, "resume");
}

Result<std::shared_ptr<net::ExchangeHandler>> StartStream(
    Context& context, const std::shared_ptr<net::Exchange>& exchange, const net::Target& target,
    std::string_view last_id) {
  WATCHKV_ASSIGN_OR_RETURN(v1::WatchRequest request, WatchRequestOf(target));
  EventId id;
  if (!last_id.empty()) {
    WATCHKV_ASSIGN_OR_RETURN(id, EventId::Parse(last_id));
    *request.mutable_resume() = id.cursor;
  }
  const auto stream =
      std::make_shared<EventStream>(context, exchange, request, id.seen, ValueIn(target, "ticket"));
  if (stream->MisusesTicket(context.methods.gate())) {
    return Invalid("that is a token, not a ticket; get one from /watchkv/v1/ticket");
  }
  stream->Start(*MethodAt(kWatchPath), request.SerializeAsString());
  return std::shared_ptr<net::ExchangeHandler>(stream);
}

}  // namespace

std::shared_ptr<net::ExchangeHandler> OpenEventStream(
    Context& context, const std::shared_ptr<net::Exchange>& exchange, const net::Target& target) {
  const std::string_view last_id = LastIdOf(exchange->request(), target);
  if (last_id == kEndedId) {
    RespondWithError(
        *exchange, absl::FailedPreconditionError("watchkv: this watch has ended; start a new one"),
        410);
    return nullptr;
  }
  const auto stream = StartStream(context, exchange, target, last_id);
  if (!stream.ok()) RespondWithError(*exchange, stream.status());
  return stream.value_or(nullptr);
}

}  // namespace watchkv::http
