#include "api/methods.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <set>

#include "base/check.h"

namespace watchkv::api {
namespace {

const Method* FindMethod(std::string_view path) {
  static const auto by_path = [] {
    absl::flat_hash_map<std::string, const Method*> paths;
    for (const Method& method : AllMethods()) {
      paths[fmt::format("/{}/{}", method.service, method.name)] = &method;
    }
    return paths;
  }();
  const auto found = by_path.find(absl::string_view(path.data(), path.size()));
  return found == by_path.end() ? nullptr : found->second;
}

}  // namespace

const std::vector<Method>& AllMethods() {
  static const std::vector<Method> methods = [] {
    std::vector<Method> all;
    for (const auto& part :
         {KvMethods(), EtcdWatchMethods(), NativeWatchMethods(), ListMethods(), SyncMethods(),
          ObserverMethods(), WorkerMethods(), LeaseMethods(), MaintenanceMethods(),
          SnapshotMethods(), ClusterMethods(), AuthMethods(), LoginMethods(), LockMethods(),
          ElectionMethods(), HealthMethods(), ReflectionMethods()}) {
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

std::unique_ptr<net::CallHandler> Router::Open(std::string_view path, net::Call& call) {
  const Method* method = FindMethod(path);
  return method ? Open(*method, call) : nullptr;
}

bool Router::Has(std::string_view path) const { return FindMethod(path) != nullptr; }

std::unique_ptr<net::CallHandler> Router::Open(const Method& method, net::Call& call) {
  call.meter().Start(stats_[RowOf(method)]);
  return method.open(context_, call);
}

}  // namespace watchkv::api
