#include "http/ticket.h"

#include "http/bridge.h"
#include "http/errors.h"
#include "http/gateway.h"
#include "http/json.h"
#include "http/watch_query.h"
#include "watchkv/v1/tickets.pb.h"

namespace watchkv::http {
namespace {

class TicketCall final : public QueryBridge {
 public:
  TicketCall(Context& context, const std::shared_ptr<net::Exchange>& exchange)
      : QueryBridge(context, exchange, [](const std::string& reply) {
          return ToJson(*v1::Ticket::descriptor(), reply);
        }) {}

 private:
  void Emit(std::string text) override { reply_ = std::move(text); }

  void Conclude(const absl::Status& status) override {
    if (!status.ok()) return RespondWithError(exchange(), status);
    exchange().Respond(200, kJson, std::move(reply_));
  }

  std::string reply_;
};

}  // namespace

std::shared_ptr<net::ExchangeHandler> OpenTicketCall(Context& context,
                                                     const std::shared_ptr<net::Exchange>& exchange,
                                                     const net::Target& target) {
  const Result<v1::WatchRequest> request = WatchRequestOf(target);
  if (!request.ok()) {
    RespondWithError(*exchange, request.status());
    return nullptr;
  }
  const auto call = std::make_shared<TicketCall>(context, exchange);
  call->Start(*MethodAt(kTicketPath), request->SerializeAsString());
  return call;
}

}  // namespace watchkv::http
