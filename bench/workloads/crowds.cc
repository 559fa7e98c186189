// Very many watchers, each of its own keys.
#include <algorithm>
#include <optional>
#include <string>

#include "bench/heartbeat.h"
#include "bench/key_watchers.h"
#include "bench/kv_loads.h"
#include "bench/steps.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

using WatchedKeys = KeyWatchers::Keys;

// Has a watcher for each key, measures puts that each reach one of them, and then hangs up.
// `before_drop` may add extras.
Result MeasureCrowd(Trial& trial, std::size_t connections,
                    const std::function<void(KeyWatchers&, std::uint32_t key)>& add,
                    const std::function<void(KeyWatchers&, Result&)>& before_drop = nullptr) {
  const std::uint32_t count = trial.dataset.keys();
  const double memory_before = trial.server.process().ResidentBytes();
  std::optional<KeyWatchers> watchers;
  Extra create;
  const Extra wait = LongestGet(trial, "while they are created", [&] {
    create = TimeOnce("create, each", count, [&] {
      watchers.emplace(trial, connections);
      for (std::uint32_t key = 0; key < count; ++key) add(*watchers, key);
      trial.loop.RunUntil([&] { return watchers->confirmed(); });
    });
  });
  const double memory_added = trial.server.process().ResidentBytes() - memory_before;

  Result result = Puts(trial, kBusy).Measure();
  trial.loop.RunUntil([&] { return watchers->events() == trial.ledger.writes(); });
  result.extras = {create, {"memory, each", Extra::kBytes, memory_added / count}, wait};
  if (before_drop) before_drop(*watchers, result);
  result.extras.push_back(LongestGet(trial, "after their connections drop", [&] {
    watchers.reset();
    // The server does not say when it has cleared up.
    trial.loop.RunUntil(Clock::now() + trial.settings.duration / 2);
  }));
  ReadBack(trial);
  return result;
}

void WatchOwnKey(KeyWatchers& watchers, std::uint32_t key) { watchers.Add(WatchedKeys::Only(key)); }

Result MeasureMillion(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 256);
  return MeasureCrowd(trial, 1, WatchOwnKey, [&](KeyWatchers& watchers, Result& result) {
    const std::uint32_t count = (trial.dataset.keys() + 9) / 10;
    result.extras.push_back(TimeOnce("cancel, each", count, [&] {
      for (std::uint32_t i = 0; i < count; ++i) watchers.CancelLast();
      trial.loop.RunUntil([&] { return watchers.confirmed(); });
    }));
  });
}

Result MeasureConnections(const Settings& settings) {
  Trial trial(settings, settings.Scaled(10'000), 256);
  return MeasureCrowd(trial, trial.dataset.keys(), WatchOwnKey);
}

// Each selects just `key`, which is like /registry/pods/ns-00042/pod-017-5f3a9c1e.
using MakeSelector = void (*)(std::uint32_t number, const std::string& key, v1::Selector&);

void SelectAsTree(std::uint32_t number, const std::string& key, v1::Selector& selector) {
  if (number % 3 == 0) return selector.set_prefix(key.substr(0, key.size() - number / 3 % 10));
  selector.mutable_tree()->set_path(key);
  if (number % 3 == 1) selector.mutable_tree()->set_depth(number % 5);
}

void SelectAsGlob(std::uint32_t number, const std::string&, v1::Selector& selector) {
  constexpr std::string_view kForms[] = {
      "/registry/*/ns-{:05}/pod-{:03}-*", "/**/ns-{:05}/pod-{:03}-*",
      "/registry/pods/*-{:05}/*-{:03}-*", "/**/*{:05}/**/pod-{:03}*"};
  selector.set_glob(
      fmt::format(fmt::runtime(kForms[number % std::size(kForms)]), number / 1000, number % 1000));
}

Result MeasureSelectors(const Settings& settings, MakeSelector make) {
  Trial trial(settings, settings.Scaled(100'000), 256);
  return MeasureCrowd(trial, 10, [&](KeyWatchers& watchers, std::uint32_t number) {
    std::string key;
    trial.dataset.MakeKey(number, key);
    v1::Selector selector;
    make(number, key, selector);
    watchers.AddNative(WatchedKeys::Only(number), selector);
  });
}

Result MeasureChurn(const Settings& settings) {
  constexpr std::uint32_t kAtOnce = 100;
  Trial trial(settings, settings.Scaled(100'000), 256);
  KeyWatchers standing(trial, 10);
  for (std::uint32_t key = 0; key < trial.dataset.keys(); ++key) WatchOwnKey(standing, key);
  trial.loop.RunUntil([&] { return standing.confirmed(); });

  KeyWatchers passing(trial, 10);
  Puts puts(trial, {.in_flight = 16, .connections = 1});
  puts.set_metering(Load::kTimeOnly);
  puts.Allow(INT64_MAX);
  Result result = trial.Measure([&](Clock::time_point end) {
    while (Clock::now() < end) {
      for (std::uint32_t i = 0; i < kAtOnce; ++i) {
        WatchOwnKey(passing, trial.dataset.RandomBelow(trial.dataset.keys()));
      }
      trial.loop.RunUntil([&] { return passing.confirmed(); });
      for (std::uint32_t i = 0; i < kAtOnce; ++i) passing.CancelLast();
      trial.loop.RunUntil([&] { return passing.confirmed(); });
      trial.meter.AddOperations(kAtOnce);
    }
  });
  puts.Drain();
  trial.loop.RunUntil([&] { return standing.events() == trial.ledger.writes(); });
  ReadBack(trial);
  return result;
}

Result MeasureNarrowReplay(const Settings& settings) {
  Trial trial(settings, settings.keys(), 256);
  const WatchedKeys range{0, trial.dataset.keys() / 100};
  const WatchedKeys scattered{17, trial.dataset.keys(), 1000};
  std::int64_t in_range = 0;
  std::int64_t in_scattered = 0;
  Puts puts(trial, kBusy);
  // A step that is prime to the number of keys, so that even a short history has both kinds.
  puts.choose_key = [&, next = std::uint64_t{17}]() mutable {
    const std::uint32_t key = std::exchange(next, next + 7919) % trial.dataset.keys();
    in_range += range.Contains(key) ? 1 : 0;
    in_scattered += scattered.Contains(key) ? 1 : 0;
    return key;
  };
  puts.Run(std::max(settings.Scaled(1'000'000), trial.dataset.keys()));
  trial.Settle();

  const auto replay = [&](std::int64_t events, const std::function<void(KeyWatchers&)>& add) {
    KeyWatchers watcher(trial, 1);
    add(watcher);
    trial.loop.RunUntil([&] { return watcher.events() == events; });
  };
  Result result = MeasureOnce(trial, in_range, [&] {
    replay(in_range, [&](KeyWatchers& watcher) { watcher.Add(range, Ledger::kFirstRevision); });
  });
  if (settings.program.kind == Program::kEtcd) return result;
  v1::Selector glob;
  glob.set_glob("/registry/pods/*/pod-017-*");
  result.extras = {TimeOnce("a glob for one key in 1,000, each event", in_scattered, [&] {
    replay(in_scattered, [&](KeyWatchers& watcher) {
      watcher.AddNative(scattered, glob, Ledger::kFirstRevision);
    });
  })};
  return result;
}

}  // namespace

std::vector<Workload> CrowdWorkloads() {
  return {
      {.name = "million",
       .description =
           "1,000,000 watchers on one stream, each of its own key. Puts as in `put` each\n"
           "reach one of them. Then a tenth are cancelled, and the connection drops.",
       .run_at_sizes = MeasureMillion,
       .etcd_too = true},
      {.name = "connections",
       .description = "The same with 10,000 watchers, each on a connection of its own.",
       .run_at_sizes = MeasureConnections,
       .etcd_too = true},
      {.name = "trees",
       .description = "The same with 100,000 calls of watchkv.v1 on 10 connections: trees, trees\n"
                      "with a depth, and prefixes of ten lengths.",
       .run_at_sizes =
           [](const Settings& settings) { return MeasureSelectors(settings, SelectAsTree); }},
      {.name = "globs",
       .description =
           "The same with globs of four forms, which differ only after their first star.",
       .run_at_sizes =
           [](const Settings& settings) { return MeasureSelectors(settings, SelectAsGlob); }},
      {.name = "churn",
       .description =
           "Watches are created and cancelled, 100 at a time, beside 100,000 that stay and\n"
           "16 puts in flight. An operation is one watch; latency is that of the puts.",
       .run_at_sizes = MeasureChurn,
       .etcd_too = true},
      {.name = "narrow",
       .description =
           "A watch of a hundredth of the keys replays 1,000,000 revisions. An operation\n"
           "is an event received; latency is that of the whole replay.",
       .run_at_sizes = MeasureNarrowReplay,
       .etcd_too = true},
  };
}

}  // namespace watchkv::bench
