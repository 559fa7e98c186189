#include "http/routes.h"

#include <fmt/core.h>

#include "base/version.h"
#include "http/console.h"
#include "http/errors.h"
#include "http/event_stream.h"
#include "http/gateway.h"
#include "http/probes.h"
#include "http/ticket.h"

namespace watchkv::http {
namespace {

using net::Offer;

bool IsPage(std::string_view path, Offer offer) {
  if (offer == Offer::kGrpc) return false;
  return path == "/metrics" || IsProbePath(path) ||
         (path == "/version" && offer != Offer::kMonitoring);
}

std::string NotFoundText(std::string_view path, Offer offer) {
  if (offer == Offer::kGrpc) return "this port serves only gRPC; see --listen-client-http-urls\n";
  if (offer != Offer::kMonitoring && IsConsolePath(path)) {
    return "the console needs the JSON gateway; see --enable-grpc-gateway\n";
  }
  if (offer != Offer::kMonitoring && path == "/") return "this is watchkv; its console is at /ui\n";
  return "404 page not found\n";
}

}  // namespace

std::shared_ptr<net::ExchangeHandler> Routes::Open(const std::shared_ptr<net::Exchange>& exchange) {
  if (!context_.guard.Admit(*exchange)) return nullptr;
  const net::HttpRequest& request = exchange->request();
  const Result<net::Target> target = net::Target::Parse(request.target);
  if (!target.ok()) {
    RespondWithError(*exchange, target.status());
    return nullptr;
  }
  const Offer offer = exchange->service().offer;
  const bool has_data =
      context_.gateway_enabled && (offer == Offer::kEverything || offer == Offer::kHttp);
  if (has_data && target->path == kWatchPath && request.method == "GET") {
    return OpenEventStream(context_, exchange, *target);
  }
  if (has_data && target->path == kTicketPath && request.method == "POST" &&
      !target->query.empty()) {
    return OpenTicketCall(context_, exchange, *target);
  }
  if (has_data && IsGatewayPath(target->path)) return OpenGateway(context_, exchange, target->path);
  if (IsPage(target->path, offer) || (has_data && IsConsolePath(target->path))) {
    AnswerPage(exchange, *target);
  } else {
    exchange->Respond(404, net::kPlainText, NotFoundText(target->path, offer));
  }
  return nullptr;
}

void Routes::AnswerPage(const std::shared_ptr<net::Exchange>& exchange, const net::Target& target) {
  const std::string& method = exchange->request().method;
  if (method != "GET" && method != "HEAD") {
    exchange->AddHeader("Allow", "GET, HEAD");
    return exchange->Respond(405, net::kPlainText, "Method Not Allowed\n");
  }
  if (IsConsolePath(target.path)) return AnswerConsole(*exchange, target.path);
  if (target.path == "/version") {
    return exchange->Respond(
        200, kJson,
        fmt::format(R"({{"etcdserver":"{0}","etcdcluster":"{0}","storage":"{0}","watchkv":"{1}"}})",
                    kEtcdVersion, api::StatusOf(context_.methods.context()).watchkvversion()));
  }
  if (target.path != "/metrics") return AnswerProbe(context_.methods.context(), exchange, target);
  // The page needs no login, as in etcd, so it must not tell of observers that a user may not list.
  const bool with_observers = exchange->service().offer == Offer::kMonitoring ||
                              !context_.methods.gate().policy().settings.enabled();
  context_.scraper.Scrape(
      context_.loop, with_observers, [weak = std::weak_ptr(exchange)](Result<std::string> page) {
        const auto asker = weak.lock();
        if (!asker) return;
        if (!page.ok()) return RespondWithError(*asker, page.status());
        asker->Respond(200, "text/plain; version=0.0.4; charset=utf-8", *std::move(page));
      });
}

}  // namespace watchkv::http
