#pragma once

#include <memory>
#include <vector>

#include "api/call_roll.h"
#include "api/context.h"
#include "api/gate.h"
#include "api/methods.h"
#include "api/relay.h"
#include "net/call.h"

namespace watchkv::api {

// Opens one loop's calls from the table, and counts them.
class Router final : public net::Router {
 public:
  Router(Context context, std::size_t loop_number)
      : context_(std::move(context)), relay_(context_, loop_number), stats_(AllMethods().size()) {
    context_.gate = &gate_;
  }

  std::unique_ptr<net::CallHandler> Open(std::string_view path, net::Call& call) override;
  bool Has(std::string_view path) const override;
  // `method` is a row of AllMethods.
  std::unique_ptr<net::CallHandler> Open(const Method& method, net::Call& call);

  // Call it whenever the node's may have changed.
  void RefreshStanding();
  // The node is stuck, so no call that waits for it would be answered.
  void GiveUpCalls();

  Context& context() { return context_; }
  const Context& context() const { return context_; }
  Relay& relay() { return relay_; }
  Gate& gate() { return gate_; }
  const net::MethodStats& stats(const Method& method) const { return stats_[RowOf(method)]; }

 private:
  static std::size_t RowOf(const Method& method) { return &method - AllMethods().data(); }

  Context context_;
  Gate gate_{context_};
  Relay relay_;
  // Streams that would go silent on a member that is cut off.
  CallRoll need_leader_;
  // Streams that are a leader's to serve, and were not relayed because this member was alone.
  CallRoll need_solitude_;
  // In a cluster, the unary calls.
  CallRoll need_node_;
  std::vector<net::MethodStats> stats_;
};

}  // namespace watchkv::api
