#include "replication/dialer.h"

#include "base/wire.h"

namespace watchkv::replication {

std::unique_ptr<net::Link> Dialer::Call(const std::string& url, const Hello& hello,
                                        net::LinkHandler& handler) const {
  // The largest is the one with the list of members.
  constexpr std::size_t kLargestWelcome = 1 << 20;
  const Result<net::Url> parsed = net::Url::Parse(url);
  if (!parsed.ok()) return nullptr;
  std::unique_ptr<net::Link> link = net::Dial(loop, *parsed, tls, handler);
  link->SetMaxMessageBytes(kLargestWelcome);
  link->Send(hello.SerializeAsString());
  return link;
}

Welcome ParseWelcome(std::string_view message) {
  Welcome welcome;
  if (wire::Parse(message, welcome) && welcome.cluster_id() != 0) return welcome;
  welcome.Clear();
  welcome.set_verdict(Welcome::REFUSED);
  welcome.set_reason("it does not answer as a watchkv peer");
  return welcome;
}

}  // namespace watchkv::replication
