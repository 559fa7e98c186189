#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/context.h"
#include "net/call.h"

namespace watchkv::api {

inline constexpr std::string_view kMaintenanceService = "etcdserverpb.Maintenance";
inline constexpr std::string_view kNativeService = "watchkv.v1.WatchKV";
inline constexpr std::string_view kObserverService = "watchkv.v1.Observers";

struct Method {
  template <typename HandlerType>
  static Method Of(std::string_view service, std::string_view name) {
    return {service, name,
            [](Context& context, net::Call& call) -> std::unique_ptr<net::CallHandler> {
              return std::make_unique<HandlerType>(context, call);
            }};
  }

  // The full name, as in the .proto.
  std::string_view service;
  std::string_view name;
  std::unique_ptr<net::CallHandler> (*open)(Context&, net::Call&);
};

// Everything that the server answers.
const std::vector<Method>& AllMethods();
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
std::vector<Method> LeaseMethods();
std::vector<Method> MaintenanceMethods();
std::vector<Method> LockMethods();
std::vector<Method> ElectionMethods();
std::vector<Method> HealthMethods();
std::vector<Method> ReflectionMethods();

// Opens calls from the table.
class Router final : public net::Router {
 public:
  explicit Router(Context context) : context_(std::move(context)) {}

  std::unique_ptr<net::CallHandler> Open(std::string_view path, net::Call& call) override;

 private:
  Context context_;
};

}  // namespace watchkv::api
