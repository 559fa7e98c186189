// What the client's tests share.
#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "client/test_server.h"
#include "watchkv/client.h"

namespace watchkv {

using namespace std::chrono_literals;
using Code = absl::StatusCode;
using Keys = std::vector<std::string>;
using Type = WatchEvent::Type;

// It only turns a hang into a failure.
inline constexpr auto kPatience = 2min;

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline void Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("it never happened");
    std::this_thread::sleep_for(2ms);
  }
}

// Holds a callback up until the test opens it, or patience runs out.
class Gate {
 public:
  void Open() { opener_.set_value(); }
  void Pass() const { opened_.wait_for(kPatience); }

 private:
  std::promise<void> opener_;
  const std::shared_future<void> opened_ = opener_.get_future();
};

inline Client ClientOf(std::vector<std::string> urls) {
  return Must(Client::Create({.endpoints = std::move(urls), .timeout = kPatience}));
}

// The events of a watch or worker, for the test's thread to take one by one.
template <typename Event>
class Inbox {
 public:
  std::function<void(const Event&)> Callback() {
    return [this](const Event& event) {
      const std::lock_guard lock(mutex_);
      events_.push_back(event);
      arrived_.notify_all();
    };
  }

  Event Take() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, kPatience, [this] { return !events_.empty(); })) {
      throw std::runtime_error("no event came");
    }
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  Event SkipTo(auto type) {
    Event event = Take();
    while (event.type != type) event = Take();
    return event;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Event> events_;
};

class ClientTest : public testing::Test {
 protected:
  ClientTest() { server.Start(); }

  void PutAll(const Keys& keys, const std::string& value = "v") const {
    for (const std::string& key : keys) Must(client.Put(key, value));
  }

  // Far more than sockets and flow control hold.
  Keys PutBigTree() const {
    Keys keys;
    for (int i = 100; i < 140; ++i) keys.push_back("/big/" + std::to_string(i));
    PutAll(keys, std::string(1 << 20, 'x'));
    return keys;
  }

  Keys KeysOf(const Selector& selector, RangeOptions options = {}) const {
    Keys keys;
    for (const KeyValue& kv : Must(client.Range(selector, options)).kvs) keys.push_back(kv.key);
    return keys;
  }

  std::string ValueOf(const std::string& key) const {
    return Must(client.Get(key)).value_or(KeyValue{.value = "(none)"}).value;
  }

  std::future<absl::StatusOr<PutResult>> PutLater(const std::string& key,
                                                  const std::string& value) const {
    return std::async(std::launch::async, [=, this] { return client.Put(key, value); });
  }

  TestServer server;
  const Client client = ClientOf({server.url()});
  Inbox<WatchEvent> inbox;
};

}  // namespace watchkv
