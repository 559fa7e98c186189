#include "api/methods.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <set>

namespace watchkv::api {

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> methods = [] {
    std::vector<Method> all;
    for (const auto& part :
         {KvMethods(), EtcdWatchMethods(), NativeWatchMethods(), ListMethods(), SyncMethods(),
          ObserverMethods(), WorkerMethods(), LeaseMethods(), MaintenanceMethods(), LockMethods(),
          ElectionMethods(), HealthMethods(), ReflectionMethods()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return methods;
}

std::vector<std::string> AllServices() {
  std::set<std::string> services;
  for (const Method& method : AllMethods()) services.emplace(method.service);
  return {services.begin(), services.end()};
}

std::unique_ptr<net::CallHandler> Router::Open(std::string_view path, net::Call& call) {
  static const auto by_path = [] {
    absl::flat_hash_map<std::string, const Method*> paths;
    for (const Method& method : AllMethods()) {
      paths[fmt::format("/{}/{}", method.service, method.name)] = &method;
    }
    return paths;
  }();
  const auto found = by_path.find(absl::string_view(path.data(), path.size()));
  return found == by_path.end() ? nullptr : found->second->open(context_, call);
}

}  // namespace watchkv::api
