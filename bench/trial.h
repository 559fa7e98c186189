#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "bench/call.h"
#include "bench/dataset.h"
#include "bench/event_loop.h"
#include "bench/ledger.h"
#include "bench/meter.h"
#include "bench/server.h"

namespace watchkv::bench {

struct Settings {
  // A count of keys, revisions or watchers, after --scale.
  std::uint32_t Scaled(std::uint32_t count) const;
  // The usual key space: 100,000 scaled, but enough for every call in flight to have its own.
  std::uint32_t keys() const;
  Clock::duration warm_up() const { return duration / 5; }
  // The same, with TLS and authentication.
  Settings Secured() const;
  // The same, for a cluster of three.
  Settings OnThree() const;

  Program program;
  std::filesystem::path scratch;
  Clock::duration duration;
  std::uint64_t seed;
  double scale;
  Deployment deployment;
};

// A fresh server that is ready for requests, and all that a workload needs to load and check it.
// Of a cluster, member 0 is the leader at the start.
struct Trial {
  Trial(const Settings& settings, std::uint32_t keys, std::size_t value_bytes);

  // One call on a connection of its own.
  void Invoke(std::string_view method, const Message& request, Message& reply,
              std::size_t member = 0);
  // Fails unless the store has the revision and the number of keys that the ledger has.
  void CheckTotals();
  // Waits, for half a minute at most, until the server has done the background work left by a fill.
  void Settle();
  // Calls `run` with the time at which to return, first to warm up and then to measure.
  Result Measure(const std::function<void(Clock::time_point)>& run);
  // The same with no warm-up. If nothing finishes in the time, it goes on for up to a minute.
  Result MeasureWarm(const std::function<void(Clock::time_point)>& run);

  Settings settings;
  Server server;
  EventLoop loop;
  Dataset dataset;
  Ledger ledger;
  Meter meter;
};

}  // namespace watchkv::bench
