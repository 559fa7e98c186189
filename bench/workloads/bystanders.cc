// What watchers cost the writers when they receive nothing.
#include <algorithm>

#include "bench/kv_loads.h"
#include "bench/watchers.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

Extra ShareOfThroughput(const Result& watched, const Result& alone) {
  return {"throughput against no watchers", Extra::kShare, *watched.per_second / *alone.per_second};
}

// Even keys are written and odd ones watched, so the server cannot rule out all watchers at once.
Result MeasureBesideIdle(const Settings& settings, std::uint32_t count) {
  Trial trial(settings, 2 * settings.keys(), 256);
  const double memory_before = trial.server.process().ResidentBytes();
  Watchers watchers(trial, std::min(count, 50U));
  std::string key;
  for (std::uint32_t i = 0; i < count; ++i) {
    trial.dataset.MakeKey(2 * i + 1, key);
    watchers.Add(key, Watchers::kIdle);
  }
  watchers.Attach();
  const double memory_added = trial.server.process().ResidentBytes() - memory_before;

  Puts puts(trial, kBusy);
  puts.choose_key = [&, keys = settings.keys()] { return 2 * trial.dataset.RandomBelow(keys); };
  Result result = puts.Measure();
  if (count > 0) {
    result.extras = {{"memory per watcher", Extra::kBytes, memory_added / count}};
    // A server that had forgotten its watchers would look just as good so far.
    const std::uint32_t watcher = trial.dataset.RandomBelow(count);
    watchers.Expect(watcher, trial.ledger.last_revision() + 1);
    puts.choose_key = [&] { return 2 * watcher + 1; };
    puts.Run(1);
    trial.loop.RunUntil([&] { return watchers.events() == 1; });
  }
  ReadBack(trial);
  return result;
}

Result MeasureIdle(const Settings& settings) {
  const Result alone = MeasureBesideIdle(settings, 0);
  Result result = MeasureBesideIdle(settings, settings.Scaled(100'000));
  result.extras.push_back(ShareOfThroughput(result, alone));
  return result;
}

// Returns the result, and the number of puts it took.
std::pair<Result, std::int64_t> MeasureBesideStalled(const Settings& settings,
                                                     std::uint32_t count) {
  Trial trial(settings, settings.keys(), 256);
  Watchers watchers(trial, count, Connection::kDefaultWindow);
  for (std::uint32_t i = 0; i < count; ++i) watchers.Add(Dataset::kPrefix, Ledger::kFirstRevision);
  watchers.Attach();
  for (std::uint32_t i = 0; i < count; ++i) watchers.connection(i).SetReading(false);
  const Result result = Puts(trial, kBusy).Measure();
  ReadBack(trial);

  // Dropping events would be a cheap way to stay fast, so one watcher reads on. Catching up can
  // take etcd minutes: we insist only on getting well past what the window and any queue could
  // hold.
  watchers.connection(0).SetReading(true);
  const std::int64_t owed = trial.ledger.writes();
  trial.loop.RunUntil([&] { return watchers.events() == owed; }, Clock::now() + settings.duration);
  trial.loop.RunUntil([&] { return watchers.events() >= std::min<std::int64_t>(owed, 10'000); });
  return {result, trial.ledger.writes()};
}

Result MeasureStalled(const Settings& settings) {
  const std::uint32_t count = settings.Scaled(100);
  auto [result, writes] = MeasureBesideStalled(settings, count);

  // Memory grows with the history, so the run without watchers is read at the same number of puts.
  Trial trial(settings, settings.keys(), 256);
  Puts puts(trial, kBusy);
  std::optional<double> memory_alone;
  puts.choose_key = [&, choose = puts.choose_key, enough = writes - 1] {
    if (trial.ledger.writes() == enough) memory_alone = trial.server.process().PeakResidentBytes();
    return choose();
  };
  const Result alone = puts.Measure();
  if (!memory_alone) puts.Run(writes - trial.ledger.writes());
  ReadBack(trial);

  result.extras = {
      {"memory per watcher", Extra::kBytes, (*result.memory_bytes - *memory_alone) / count},
      ShareOfThroughput(result, alone)};
  return result;
}

}  // namespace

std::vector<Workload> BystanderWorkloads() {
  return {
      {"idle",
       "`put` beside 100,000 watchers on 50 connections, each of a prefix that lies\n"
       "between the written keys, against a run with none. Memory per watcher is what\n"
       "attaching them adds.",
       MeasureIdle},
      {"stalled",
       "`put` beside 100 watchers of the written prefix that have stopped reading, each\n"
       "on its own connection with a 64 KiB window, against a run with none. Memory per\n"
       "watcher compares the peaks after equally many puts; noise can make it negative.",
       MeasureStalled},
  };
}

}  // namespace watchkv::bench
