#include <algorithm>

#include "bench/kv_loads.h"
#include "bench/watchers.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr auto kPaceInterval = std::chrono::microseconds(500);
// Enough slots that a slow reply does not hold back the next paced put.
constexpr Shape kPaced{.in_flight = 1024, .connections = 1};

// Puts, and watchers that all see each of them. Meters the events, and the time from sending a put
// until the last watcher has it.
class Broadcast {
 public:
  Broadcast(Trial& trial, Shape shape, std::uint32_t watchers, std::size_t connections)
      : puts(trial, shape), trial_(trial), audience_(watchers), watchers_(trial, connections) {
    for (std::uint32_t i = 0; i < watchers; ++i) {
      watchers_.Add(Dataset::kPrefix, Ledger::kFirstRevision);
    }
    watchers_.Attach();
    watchers_.on_event = [this](Write write) { Arrive(sent_.at(write.serial)); };
    puts.set_metering(Load::kUnmetered);
    puts.choose_key = [this, choose = puts.choose_key] {
      sent_.push_back({.time = Clock::now()});
      return choose();
    };
  }

  // Stops writing, and waits until every watcher has every put.
  void Finish() {
    on_delivered = [] {};
    puts.Drain();
    trial_.loop.RunUntil([&] { return watchers_.events() == trial_.ledger.writes() * audience_; });
    ReadBack(trial_);
  }

  Puts puts;
  std::function<void()> on_delivered = [] {};

 private:
  struct Sent {
    Clock::time_point time;
    std::uint32_t arrivals = 0;
  };

  void Arrive(Sent& sent) {
    trial_.meter.AddOperations(1);
    if (++sent.arrivals < audience_) return;
    trial_.meter.AddLatency(Clock::now() - sent.time);
    on_delivered();
  }

  Trial& trial_;
  std::uint32_t audience_;
  Watchers watchers_;
  // By serial.
  std::vector<Sent> sent_;
};

Result MeasureLatency(const Settings& settings) {
  Trial trial(settings, settings.keys(), 256);
  Broadcast broadcast(trial, kPaced, 1, 1);
  Result result =
      trial.Measure([&](Clock::time_point end) { broadcast.puts.Pace(kPaceInterval, end); });
  broadcast.Finish();
  return result;
}

Result MeasureFanOut(const Settings& settings) {
  Trial trial(settings, settings.keys(), 64);
  const std::uint32_t watchers = settings.Scaled(1000);
  Broadcast broadcast(trial, kBusy, watchers, std::min(watchers, 50U));
  // A writer that ran free would take the cores, and leave the watchers ever further behind.
  // A much shorter lead would measure etcd's 100 ms catch-up timer instead of its speed.
  broadcast.on_delivered = [&] { broadcast.puts.Allow(1); };
  broadcast.puts.Allow(1000);
  Result result = trial.Measure([&](Clock::time_point end) { trial.loop.RunUntil(end); });
  broadcast.Finish();
  return result;
}

Result MeasureReplay(const Settings& settings) {
  Trial trial(settings, settings.keys(), 256);
  const std::int64_t history = settings.Scaled(200'000);
  Puts(trial, kBusy).Run(history);
  Puts puts(trial, kPaced);
  const Result quiet = trial.Measure([&](Clock::time_point end) { puts.Pace(kPaceInterval, end); });

  puts.set_metering(Load::kTimeOnly);
  Result result = trial.MeasureWarm([&](Clock::time_point end) {
    while (Clock::now() < end) {
      Watchers watcher(trial, 1);
      watcher.Add(Dataset::kPrefix, Ledger::kFirstRevision);
      watcher.Attach();
      puts.Pace(kPaceInterval, end, [&] { return watcher.events() >= history; });
      trial.meter.AddOperations(watcher.events());
    }
  });
  result.extras = {{"puts' p99 with no replay", Extra::kSeconds, *quiet.p99}};
  puts.Drain();
  ReadBack(trial);
  return result;
}

}  // namespace

std::vector<Workload> DeliveryWorkloads() {
  return {
      {"latency",
       "One watcher, and 2,000 puts of 256 B a second on another connection. Latency is\n"
       "from sending a put to receiving its event.",
       MeasureLatency},
      {"3-latency",
       "The same on three members: puts go to the leader, the watcher is on a follower.",
       [](const Settings& settings) { return MeasureLatency(settings.OnThree()); }},
      {"fan-out",
       "1,000 watchers of one prefix on 50 connections. Puts of 64 B run up to 1,000\n"
       "revisions ahead of the slowest. An operation is an event received; latency is\n"
       "from sending a put until the last watcher has it.",
       MeasureFanOut},
      {"replay",
       "A watcher replays 200,000 revisions of 256 B, again and again, and is cut off\n"
       "when the time is up. An operation is an event received; latency is that of the\n"
       "2,000 puts a second that go on beside it.",
       MeasureReplay},
  };
}

}  // namespace watchkv::bench
