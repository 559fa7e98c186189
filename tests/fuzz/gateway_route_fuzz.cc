// From a request's target to its method, or to the watch that its query asks for.
// Input: the target
// Needs: http
#include <absl/strings/str_format.h>

#include "http/gateway.h"
#include "http/probes.h"
#include "http/watch_query.h"
#include "state/selectors.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) absl::StrAppendFormat(&encoded, "%%%02x", byte);
  return encoded;
}

void CheckDecodesAgain(const net::Target& target) {
  std::string text = PercentEncoded(target.path) + "?";
  for (const auto& [name, value] : target.query) {
    text += PercentEncoded(name) + "=" + PercentEncoded(value) + "&";
  }
  const Result<net::Target> again = net::Target::Parse(text);
  WATCHKV_CHECK(again.ok() && again->path == target.path && again->query == target.query);
}

bool RunRoute(std::string_view input) {
  const Result<net::Target> target = net::Target::Parse(input);
  if (!target.ok()) return false;
  CheckDecodesAgain(*target);

  const api::Method* method = http::MethodAt(target->path);
  const bool is_probe = http::IsProbePath(target->path);
  // Probes are open to all, so no method may be taken for one.
  WATCHKV_CHECK(!method || (http::IsGatewayPath(target->path) && !is_probe));
  if (target->query.empty()) return method || is_probe;
  const Result<v1::WatchRequest> watch = http::WatchRequestOf(*target);
  if (!watch.ok()) return false;
  WATCHKV_CHECK(watch->mode() != v1::WatchRequest::SYNC);
  return state::MakeSelection(watch->selectors()).ok();
}

const Target kRouteTarget("gateway_route", RunRoute, [] {
  Seeds seeds{"http://localhost:1/v3beta/kv/%70ut",
              "/health",
              "/readyz",
              "/watchkv/v1/watch?tree=/a+b&depth=1&glob=/*/%ff&from=2&prev&puts_only=true",
              "/?key=k&prefix=p&mode=latest&interval=1.5s&progress=1m&snapshot&keys_only",
              "/?key=k&deletes_only&skip_unchanged=0&resume=1.2.3.4"};
  for (const api::Method& method : api::AllMethods()) {
    seeds.insert(seeds.end(), method.http_paths.begin(), method.http_paths.end());
  }
  return seeds;
});

}  // namespace
}  // namespace watchkv::fuzz
