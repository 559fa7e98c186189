#include "net/url.h"

#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/src.hpp>

#include "base/log.h"

namespace watchkv::net {
namespace {

Result<std::string> Unescape(absl::string_view text, bool plus_is_space) {
  const auto escaped = boost::urls::make_pct_string_view({text.data(), text.size()});
  if (!escaped) return Invalid("a bad %-escape in " + Quoted({text.data(), text.size()}));
  return escaped->decode({plus_is_space});
}

}  // namespace

Result<Url> Url::Parse(std::string_view text) {
  const auto refuse = [text](std::string_view why) {
    return absl::InvalidArgumentError(fmt::format("bad URL {}: {}", Quoted(text), why));
  };
  const bool tls = text.starts_with("https:") || text.starts_with("unixs:");
  if (text.starts_with(tls ? "unixs:" : "unix:")) {
    // As in etcd, unix://name:port is the file "name:port" in the working folder.
    std::string_view path = text.substr(text.find(':') + 1);
    if (path.starts_with("//")) path.remove_prefix(2);
    if (path.empty()) return refuse("expected unix://NAME or unix:///PATH");
    return Url{.socket_path = std::string(path), .tls = tls};
  }
  const auto url = boost::urls::parse_uri(text);
  if (!url || url->scheme() != (tls ? "https" : "http") || url->host().empty() ||
      url->port().empty() || url->has_userinfo() || url->has_query() || url->has_fragment() ||
      url->path().size() > 1) {
    return refuse("expected http://HOST:PORT or https://HOST:PORT");
  }
  // Boost gives 0 for a number that does not fit.
  if (url->port_number() == 0 && url->port() != "0") return refuse("the port is out of range");
  return Url{std::string(url->encoded_host_address()), url->port_number(), "", tls};
}

std::string Url::ToString() const {
  if (!socket_path.empty()) return (tls ? "unixs://" : "unix://") + socket_path;
  const std::string_view scheme = tls ? "https" : "http";
  if (host.find(':') != std::string::npos) return fmt::format("{}://[{}]:{}", scheme, host, port);
  return fmt::format("{}://{}:{}", scheme, host, port);
}

// Boost's parser for a whole target refuses characters that browsers and curl leave unescaped.
Result<Target> Target::Parse(std::string_view text) {
  using Halves = std::pair<absl::string_view, absl::string_view>;
  // What is sent to a proxy starts with the scheme and the host.
  if (constexpr std::string_view kScheme = "http://"; text.starts_with(kScheme)) {
    text.remove_prefix(std::min(text.size(), text.find('/', kScheme.size())));
  }
  const Halves whole =
      absl::StrSplit(absl::string_view(text.data(), text.size()), absl::MaxSplits('?', 1));
  Target target;
  WATCHKV_ASSIGN_OR_RETURN(target.path, Unescape(whole.first, /*plus_is_space=*/false));
  for (const absl::string_view parameter : absl::StrSplit(whole.second, '&', absl::SkipEmpty())) {
    const Halves halves = absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    auto& [name, value] = target.query.emplace_back();
    WATCHKV_ASSIGN_OR_RETURN(name, Unescape(halves.first, /*plus_is_space=*/true));
    WATCHKV_ASSIGN_OR_RETURN(value, Unescape(halves.second, /*plus_is_space=*/true));
  }
  return target;
}

bool Target::Has(std::string_view name) const {
  return std::ranges::any_of(query, [name](const auto& given) { return given.first == name; });
}

bool Target::Has(std::string_view name, std::string_view value) const {
  return std::ranges::any_of(
      query, [=](const auto& given) { return given.first == name && given.second == value; });
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace watchkv::net
