#pragma once

#include <set>
#include <string>
#include <vector>

#include "net/exchange.h"

namespace watchkv::http {

// Keeps web pages out. A browser lets any page send requests to a local port, and lets it read
// the answers once its own DNS name has been pointed there. It also shows the user's client
// certificate for any page. gRPC needs no guard: a page can send its content type only after a
// preflight, which comes here. Safe to share between threads.
class Guard {
 public:
  // In either list, "*" is any. IP addresses and localhost need no listing.
  Guard(const std::vector<std::string>& origins, const std::vector<std::string>& hosts);

  // Either adds the headers that an allowed page needs, or answers the request and returns false.
  bool Admit(net::Exchange& exchange) const;

 private:
  bool AllowsHost(const std::string& authority) const;

  std::set<std::string> origins_;
  std::set<std::string> hosts_;
};

}  // namespace watchkv::http
