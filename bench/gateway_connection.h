#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "bench/call.h"
#include "bench/channel.h"

namespace watchkv::bench {

// Takes a reply in protobuf's encoding, so that it is checked as one over gRPC is.
using ReplyHandler = std::function<void(std::string_view reply)>;

// One HTTP/1.1 keep-alive connection to the JSON gateway, with one call at a time. A status other
// than 200 fails, and so does a server that closes it.
class GatewayConnection : public Channel {
 public:
  // `method` is gRPC's name for it. `on_reply` may start the next call.
  GatewayConnection(EventLoop& loop, const Address& address, std::string_view method,
                    ReplyHandler on_reply);
  ~GatewayConnection() override;

  void Start(const Message& request);

 private:
  struct State;

  void Receive(std::string_view bytes) override;

  std::unique_ptr<State> state_;
  ReplyHandler on_reply_;
};

}  // namespace watchkv::bench
