// What needs the name service, without blocking a loop. Slow to compile: for this room only.
#pragma once

#include "net/connection.h"
#include "net/url.h"

namespace watchkv::net {

// Tries each of the host's addresses in turn. Dropping the result gives up, with no callback.
[[nodiscard]] std::shared_ptr<void> ConnectTo(EventLoop& loop, const Url& url,
                                              absl::AnyInvocable<void(Result<Socket>)> done);

// Whether one of `names`, which may start with "*.", stands for the IP address: by the address's
// own name, or by those names' addresses.
void IsKnownAs(EventLoop& loop, const std::string& address, std::vector<std::string> names,
               absl::AnyInvocable<void(bool)> done);

}  // namespace watchkv::net
