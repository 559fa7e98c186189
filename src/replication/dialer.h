#pragma once

#include <memory>
#include <span>
#include <string>

#include "net/link.h"
#include "replication/handshake.h"

namespace watchkv::replication {

// How this member calls the others.
struct Dialer {
  // Sends the hello at once. Null if the URL makes no sense.
  std::unique_ptr<net::Link> Call(const std::string& url, const Hello& hello,
                                  net::LinkHandler& handler) const;

  net::EventLoop& loop;
  // For https.
  net::TlsContext* tls;
};

// A message that is not a Welcome counts as a refusal.
Welcome ParseWelcome(std::string_view message);

}  // namespace watchkv::replication
