#include "net/url.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/src.hpp>

#include "base/log.h"

namespace watchkv::net {

Result<Url> Url::Parse(std::string_view text) {
  const auto refuse = [text](std::string_view why) {
    return absl::InvalidArgumentError(fmt::format("bad URL {}: {}", Quoted(text), why));
  };
  const auto url = boost::urls::parse_uri(text);
  if (url && url->scheme() == "https") return refuse("TLS is not supported; use http://");
  if (!url || url->scheme() != "http" || url->host().empty() || url->port().empty() ||
      url->has_userinfo() || url->has_query() || url->has_fragment() || url->path().size() > 1) {
    return refuse("expected http://HOST:PORT");
  }
  // Boost gives 0 for a number that does not fit.
  if (url->port_number() == 0 && url->port() != "0") return refuse("the port is out of range");
  return Url{std::string(url->encoded_host_address()), url->port_number()};
}

std::string Url::ToString() const {
  if (host.find(':') != std::string::npos) return fmt::format("http://[{}]:{}", host, port);
  return fmt::format("http://{}:{}", host, port);
}

}  // namespace watchkv::net
