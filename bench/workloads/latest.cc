#include <algorithm>
#include <map>
#include <set>

#include "bench/kv_loads.h"
#include "bench/native_watch.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

using std::chrono::milliseconds;

constexpr std::uint32_t kHotKeys = 10;

// A `latest` watcher of the dataset's tree. It fails if a batch has a key twice, or if there are
// more batches than intervals.
class LatestWatcher : public NativeWatch {
 public:
  LatestWatcher(Trial& trial, milliseconds interval) : NativeWatch(trial), interval_(interval) {
    v1::WatchRequest request;
    request.set_mode(v1::WatchRequest::LATEST);
    request.set_interval_ms(interval.count());
    Attach(request);
  }

  // Waits for a mark that covers every write begun.
  void CatchUp() {
    trial_.loop.RunUntil([&] { return mark_ >= trial_.ledger.last_revision(); });
  }

  // Gives what it has received since the last call, and fails unless that is the newest write to
  // each of `keys` and nothing else. No write may be in flight.
  std::map<std::uint32_t, mvccpb::KeyValue> TakeView(const std::set<std::uint32_t>& keys) {
    if (view_.size() != keys.size()) {
      Fail("a watcher heard of {} keys when {} had changed", view_.size(), keys.size());
    }
    for (const std::uint32_t key : keys) {
      if (!view_.contains(key)) Fail("a watcher missed the change to key number {}", key);
      CheckNewest(trial_, key, view_[key]);
    }
    return std::exchange(view_, {});
  }

  std::int64_t batches() const { return batches_; }
  std::size_t largest_batch() const { return largest_batch_; }

 private:
  void OnPut(Write write, const v1::Event& event) override {
    if (!batch_.insert(write.key).second) Fail("a batch has {} twice", event.kv().key());
    view_[write.key] = event.kv();
  }

  void OnMark(std::int64_t revision) override {
    mark_ = revision;
    if (batch_.empty()) return;
    largest_batch_ = std::max(largest_batch_, batch_.size());
    batch_.clear();
    const std::int64_t intervals = (Clock::now() - start_) / interval_;
    if (++batches_ > intervals) Fail("received {} batches in {} intervals", batches_, intervals);
  }

  milliseconds interval_;
  Clock::time_point start_ = Clock::now();
  std::map<std::uint32_t, mvccpb::KeyValue> view_;
  std::set<std::uint32_t> batch_;
  std::int64_t mark_ = 0;
  std::int64_t batches_ = 0;
  std::size_t largest_batch_ = 0;
};

Result MeasureHotKeys(const Settings& settings, bool watched) {
  Trial trial(settings, kHotKeys, 256);
  const std::uint32_t writes = settings.Scaled(100'000);
  Puts puts(trial, kBusy);
  puts.Run(writes / 5);

  std::optional<LatestWatcher> watcher;
  if (watched) watcher.emplace(trial, milliseconds(100));
  std::set<std::uint32_t> written;
  puts.choose_key = [&, choose = puts.choose_key] { return *written.insert(choose()).first; };
  Result result = trial.MeasureWarm([&](Clock::time_point) { puts.Run(writes); });
  if (watcher) {
    watcher->CatchUp();
    for (const auto& [key, kv] : watcher->TakeView(written)) CheckCurrent(trial, kv);
    result.extras = {{"batches", Extra::kCount, static_cast<double>(watcher->batches())},
                     {"events in the largest (at most 10)", Extra::kCount,
                      static_cast<double>(watcher->largest_batch())}};
  }
  ReadBack(trial);
  return result;
}

std::vector<Row> CompareHotKeys(const Settings& settings) {
  const Result alone = MeasureHotKeys(settings, false);
  return {{"latest", MeasureHotKeys(settings, true)}, {"none", alone}};
}

Result MeasureTicks(const Settings& settings, std::uint32_t keys) {
  constexpr milliseconds kInterval(1);
  Trial trial(settings, keys, 256);
  Fill(trial);
  trial.Settle();
  LatestWatcher watcher(trial, kInterval);

  // On one connection they leave in one write, and so nearly always fall in one batch.
  Puts puts(trial, {.in_flight = 2, .connections = 1});
  puts.set_metering(Load::kUnmetered);
  std::set<std::uint32_t> changed;
  puts.choose_key = [&, choose = puts.choose_key] {
    std::uint32_t key = choose();
    while (!changed.insert(key).second) key = choose();
    return key;
  };
  Result result = trial.Measure([&](Clock::time_point end) {
    for (auto sent = Clock::now(); sent < end; sent = Clock::now()) {
      const std::int64_t batches = watcher.batches();
      puts.Run(2);
      watcher.CatchUp();
      const auto delay = Clock::now() - sent - kInterval;
      if (delay < Clock::duration::zero()) Fail("a batch came before its interval was over");
      trial.meter.AddLatency(delay);
      trial.meter.AddOperations(watcher.batches() - batches);
      watcher.TakeView(std::exchange(changed, {}));
    }
  });
  ReadBack(trial);
  return result;
}

std::vector<Row> CompareTicks(const Settings& settings) {
  const Result small = MeasureTicks(settings, 1000);
  return {{"large", MeasureTicks(settings, settings.Scaled(1'000'000))}, {"small", small}};
}

}  // namespace

std::vector<Workload> LatestWorkloads() {
  return {
      {.name = "latest",
       .description =
           "100,000 puts of 256 B to 10 keys, 256 in flight, beside a `latest` watcher with\n"
           "an interval of 100 ms, against a run with none. It takes as long as the puts do,\n"
           "after a fifth as many to warm up. The watcher's view must end as the store's.",
       .run_with_baseline = CompareHotKeys},
      {.name = "latest-tick",
       .description =
           "Puts two keys and waits for their `latest` batch (interval 1 ms), over and over,\n"
           "in a tree of 1,000,000 keys against one of 1,000 at any scale. An operation is a\n"
           "tick, and its CPU includes the two puts. Latency is from sending them to the\n"
           "batch's mark, less the interval, so it includes their commit.",
       .run_with_baseline = CompareTicks},
  };
}

}  // namespace watchkv::bench
