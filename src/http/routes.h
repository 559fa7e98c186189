#pragma once

#include "http/context.h"
#include "net/exchange.h"
#include "net/url.h"

namespace watchkv::http {

// Says what answers each HTTP request.
class Routes final : public net::HttpRouter {
 public:
  explicit Routes(Context context) : context_(context) {}

  std::shared_ptr<net::ExchangeHandler> Open(
      const std::shared_ptr<net::Exchange>& exchange) override;

 private:
  // For what is answered whole, and needs no body.
  void AnswerPage(const std::shared_ptr<net::Exchange>& exchange, const net::Target& target);

  Context context_;
};

}  // namespace watchkv::http
