#include "api/methods.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <set>

#include "base/check.h"

namespace watchkv::api {

std::string Method::path() const { return fmt::format("/{}/{}", service, name); }

const Method* FindMethod(std::string_view path) {
  static const auto by_path = [] {
    absl::flat_hash_map<std::string, const Method*> paths;
    for (const Method& method : AllMethods()) {
      paths[method.path()] = &method;
    }
    return paths;
  }();
  const auto found = by_path.find(absl::string_view(path.data(), path.size()));
  return found == by_path.end() ? nullptr : found->second;
}

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> methods = [] {
    std::vector<Method> all;
    for (const auto& part :
         {KvMethods(), EtcdWatchMethods(), NativeWatchMethods(), ListMethods(), SyncMethods(),
          ObserverMethods(), WorkerMethods(), InspectMethods(), LeaseMethods(),
          MaintenanceMethods(), SnapshotMethods(), ClusterMethods(), AuthMethods(), LoginMethods(),
          LockMethods(), ElectionMethods(), HealthMethods(), ReflectionMethods()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    for (Method& method : all) {
      method.descriptor = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
          fmt::format("{}.{}", method.service, method.name));
      WATCHKV_CHECK(method.descriptor != nullptr);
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

}  // namespace watchkv::api
