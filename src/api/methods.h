#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/access.h"
#include "api/call_roll.h"
#include "api/context.h"
#include "api/gate.h"
#include "api/relay.h"
#include "net/call.h"

namespace google::protobuf {
class MethodDescriptor;
}

namespace watchkv::api {

inline constexpr std::string_view kAuthService = "etcdserverpb.Auth";
inline constexpr std::string_view kMaintenanceService = "etcdserverpb.Maintenance";
inline constexpr std::string_view kNativeService = "watchkv.v1.WatchKV";
inline constexpr std::string_view kObserverService = "watchkv.v1.Observers";

// Which member serves a call.
enum class Venue {
  kHere,
  // It needs the leader's clocks, queues or say. Any other member relays it.
  kLeader,
  // The same, and each request has one response and is harmless to repeat with the next leader.
  kLeaderRepeatable,
};

struct Method {
  template <typename HandlerType, Access<typename HandlerType::RequestType> kAccess>
  static Method Of(std::string_view service, std::string_view name,
                   std::vector<std::string_view> http_paths = {}, Venue venue = Venue::kHere) {
    return {service, name, std::move(http_paths), venue,
            [](Context& context, net::Call& call) -> std::unique_ptr<net::CallHandler> {
              auto handler = std::make_unique<HandlerType>(context, call);
              handler->set_access(kAccess);
              return handler;
            }};
  }

  // As gRPC calls it.
  std::string path() const;

  // The full name, as in the .proto.
  std::string_view service;
  std::string_view name;
  // Where the JSON gateway serves it.
  std::vector<std::string_view> http_paths;
  Venue venue;
  std::unique_ptr<net::CallHandler> (*open)(Context&, net::Call&);
  // Filled in by AllMethods.
  const google::protobuf::MethodDescriptor* descriptor = nullptr;
};

// Everything that the server answers.
const std::vector<Method>& AllMethods();
// By path. Null if there is none.
const Method* FindMethod(std::string_view path);
// Their services, sorted.
std::vector<std::string> AllServices();

// The parts of the table, each defined beside its handlers.
std::vector<Method> KvMethods();
std::vector<Method> EtcdWatchMethods();
std::vector<Method> NativeWatchMethods();
std::vector<Method> ListMethods();
std::vector<Method> SyncMethods();
std::vector<Method> ObserverMethods();
std::vector<Method> WorkerMethods();
std::vector<Method> InspectMethods();
std::vector<Method> LeaseMethods();
std::vector<Method> MaintenanceMethods();
std::vector<Method> SnapshotMethods();
std::vector<Method> ClusterMethods();
std::vector<Method> AuthMethods();
std::vector<Method> LoginMethods();
std::vector<Method> LockMethods();
std::vector<Method> ElectionMethods();
std::vector<Method> HealthMethods();
std::vector<Method> ReflectionMethods();

// The answer to Maintenance.Status, without its header. Safe from any thread.
etcdserverpb::StatusResponse StatusOf(const Context& context);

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
