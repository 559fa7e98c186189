#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/access.h"
#include "api/context.h"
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

}  // namespace watchkv::api
