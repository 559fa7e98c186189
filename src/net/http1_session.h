#pragma once

#include <memory>

#include "net/session.h"

namespace watchkv::net {

// An HTTP/1.1 connection. The class is in the source file, so that only that one compiles Beast.
std::unique_ptr<Session> MakeHttp1Session(EventLoop& loop, const Service& service, Account& account,
                                          Task want_write);

}  // namespace watchkv::net
