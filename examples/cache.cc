// A read-through cache of /data that never serves a value once a write to it has returned.
// It looks up each name on stdin. Usage: example_cache URL
#include <iostream>
#include <map>
#include <mutex>

#include "must.h"
#include "watchkv/client.h"

namespace {

using watchkv::WatchEvent;

class Cache {
 public:
  explicit Cache(const watchkv::Client& client)
      : client_(client),
        watch_(Must(client.Watch(watchkv::Selector::Tree("/data"),
                                 {.mode = watchkv::WatchMode::kSync, .keys_only = true},
                                 [this](const WatchEvent& event) { Invalidate(event); }))) {}

  std::string Describe(const std::string& name) {
    const std::string key = "/data/" + name;
    std::unique_lock lock(mutex_);
    // Fresh goes by the clock, so it is right even if this process has just been thawed.
    if (watch_.Fresh() && values_.contains(key)) return "hit " + values_[key];
    const std::uint64_t before = invalidations_;
    lock.unlock();

    const auto kv = Must(client_.Get(key));
    const std::string value = kv ? Printable(kv->value) : "(none)";
    lock.lock();
    if (values_.size() == kMaxKeys) values_.clear();
    // A write that came during the read may have made the value old already.
    if (invalidations_ == before) values_[key] = value;
    return "miss " + value;
  }

 private:
  static constexpr size_t kMaxKeys = 10'000;

  // The writer waits until this returns.
  void Invalidate(const WatchEvent& event) {
    const std::lock_guard lock(mutex_);
    ++invalidations_;
    if (event.type == WatchEvent::Type::kReset) values_.clear();
    values_.erase(event.kv.key);
  }

  const watchkv::Client client_;
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
  std::uint64_t invalidations_ = 0;
  // Last, so that it detaches before the rest is destroyed.
  watchkv::WatchHandle watch_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) Fail("usage: example_cache URL");
  Cache cache(Must(watchkv::Client::Create({.endpoints = {argv[1]}})));
  for (std::string name; std::getline(std::cin, name);) {
    std::cout << cache.Describe(name) << '\n' << std::flush;
  }
}
