#include "http/errors.h"

#include <fmt/core.h>

#include "http/json.h"

namespace watchkv::http {
namespace {

std::string MessageAsJson(const absl::Status& status) {
  // It may quote a request.
  constexpr std::size_t kLongest = 1024;
  return JsonString(std::string(status.message().substr(0, kLongest)));
}

}  // namespace

int HttpStatusOf(const absl::Status& status) {
  using Code = absl::StatusCode;
  switch (status.code()) {
    case Code::kOk:
      return 200;
    case Code::kInvalidArgument:
    case Code::kFailedPrecondition:
    case Code::kOutOfRange:
      return 400;
    case Code::kUnauthenticated:
      return 401;
    case Code::kPermissionDenied:
      return 403;
    case Code::kNotFound:
      return 404;
    case Code::kAlreadyExists:
    case Code::kAborted:
      return 409;
    case Code::kResourceExhausted:
      return 429;
    case Code::kCancelled:
      return 499;
    case Code::kUnimplemented:
      return 501;
    case Code::kUnavailable:
      return 503;
    case Code::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

void RespondWithError(net::Exchange& exchange, const absl::Status& status, int http_status) {
  exchange.Respond(http_status != 0 ? http_status : HttpStatusOf(status), kJson,
                   fmt::format(R"({{"error":{0},"message":{0},"code":{1}}})", MessageAsJson(status),
                               status.raw_code()));
}

std::string StreamErrorLine(const absl::Status& status) {
  return fmt::format(R"({{"error":{{"code":{0},"grpc_code":{0},"http_code":{1},"message":{2}}}}})",
                     status.raw_code(), HttpStatusOf(status), MessageAsJson(status)) +
         '\n';
}

}  // namespace watchkv::http
