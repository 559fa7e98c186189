#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bench/connection.h"
#include "bench/trial.h"
#include "etcd/mvcc.pb.h"

namespace watchkv::bench {

// Watchers on etcd's Watch service, dealt in turn to connections that have one stream each. Every
// event is checked: it must be its watcher's next revision, and hold what was written then.
// In a cluster they are on a follower.
class Watchers {
 public:
  // As a start revision: watch from now, and fail on any event.
  static constexpr std::int64_t kIdle = 0;

  Watchers(Trial& trial, std::size_t connections,
           Connection::Window window = Connection::kLargeWindow);
  ~Watchers();

  // Adds a watcher that must see every revision from `start` on. Call before Attach.
  void Add(std::string_view prefix, std::int64_t start);
  // Returns once the server has confirmed them all.
  void Attach();
  // From now on the idle watcher with this number must see every revision from `start` on.
  void Expect(std::size_t watcher, std::int64_t start);

  Connection& connection(std::size_t index);
  // The total over all watchers.
  std::int64_t events() const { return events_; }

  std::function<void(Write)> on_event = [](Write) {};

 private:
  class Stream;
  struct CheckedEvent {
    std::int64_t revision = 0;
    Write write;
    std::string bytes;
  };

  void Receive(std::int64_t revision, std::string_view event);

  Trial& trial_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::size_t added_ = 0;
  std::size_t created_ = 0;
  std::int64_t events_ = 0;
  // Recent events by revision. Only the first copy is decoded; the others must equal its bytes.
  std::vector<CheckedEvent> recent_;
  mvccpb::Event decoded_;
};

}  // namespace watchkv::bench
