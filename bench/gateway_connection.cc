#include "bench/gateway_connection.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <iterator>
#include <optional>

#include "bench/gateway_routes.h"

namespace watchkv::bench {

namespace http = boost::beast::http;

struct GatewayConnection::State {
  const GatewayRoute& route;
  // Present while a reply is owed.
  std::optional<http::response_parser<http::string_body>> parser;
  std::string unparsed;
};

GatewayConnection::GatewayConnection(EventLoop& loop, const Address& address,
                                     std::string_view method, ReplyHandler on_reply)
    : Channel(loop, address),
      state_(new State{.route = FindGatewayRoute(method)}),
      on_reply_(std::move(on_reply)) {}

GatewayConnection::~GatewayConnection() = default;

void GatewayConnection::Start(const Message& request) {
  const std::string body = state_->route.request_to_json(request);
  fmt::format_to(std::back_inserter(output_),
                 "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                 "Content-Length: {}\r\n\r\n{}",
                 state_->route.path, body.size(), body);
  state_->parser.emplace().body_limit(kMaxReplyBytes);
  ScheduleWrite();
}

void GatewayConnection::Receive(std::string_view bytes) {
  auto& [route, parser, unparsed] = *state_;
  unparsed += bytes;
  boost::asio::const_buffer rest(unparsed.data(), unparsed.size());
  boost::beast::error_code error;
  while (rest.size() > 0 && !error) {
    if (!parser || parser->is_done()) Fail("{} sent more than its reply", route.path);
    rest += parser->put(rest, error);
  }
  if (error && error != http::error::need_more) Fail("HTTP/1.1: {}", error.message());
  unparsed.erase(0, unparsed.size() - rest.size());
  if (!parser->is_done()) return;

  const auto response = parser->release();
  parser.reset();
  if (response.result() != http::status::ok) {
    Fail("{} failed with status {}: {:.300}", route.path, response.result_int(), response.body());
  }
  on_reply_(route.reply_from_json(response.body()));
}

}  // namespace watchkv::bench
