#include <algorithm>
#include <limits>
#include <optional>
#include <span>

#include "bench/errand.h"
#include "bench/kv_loads.h"
#include "bench/watchers.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr std::size_t kStretches = 15;
constexpr auto kCompactionInterval = std::chrono::seconds(10);
constexpr auto kSampleInterval = std::chrono::milliseconds(250);
// Puts wait rather than get further ahead of the watcher, which a compaction would overtake.
constexpr std::int64_t kMostLead = 20'000;

struct Stretch {
  double per_second = 0;
  double memory = 0;
  double disk = 0;
};

// Writers, readers and a watcher as fast as they can go, and a compaction every so often.
class MixedLoad {
 public:
  explicit MixedLoad(Trial& trial)
      : trial_(trial),
        puts_(trial, {.in_flight = 128, .connections = 8}),
        gets_(trial, {.in_flight = 64, .connections = 4}),
        pages_(trial, {.in_flight = 1, .connections = 1}, 100),
        watcher_(trial, 1),
        first_write_(trial.ledger.writes()),
        interval_(std::min<Clock::duration>(kCompactionInterval, trial.settings.duration / 30)) {
    // Nine puts in ten go to a tenth of the keys, so the rest outlive many compactions.
    puts_.choose_key = [&dataset = trial.dataset] {
      const std::uint32_t key = dataset.RandomBelow(dataset.keys());
      return dataset.RandomBelow(10) == 0 ? key : key - key % 10;
    };
    watcher_.Add(Dataset::kPrefix, trial.ledger.last_revision() + 1);
    watcher_.Attach();
    watcher_.on_event = [this](Write) { puts_.Allow(1); };
    puts_.Allow(kMostLead);
    gets_.Allow(std::numeric_limits<std::int64_t>::max());
    pages_.Allow(std::numeric_limits<std::int64_t>::max());
  }

  Stretch Run(Clock::time_point end) {
    const auto start = Clock::now();
    const std::int64_t before = trial_.meter.operations();
    Stretch stretch;
    do {
      trial_.loop.RunUntil(std::min(end, Clock::now() + kSampleInterval));
      CompactIfDue();
      stretch.memory = std::max(stretch.memory, trial_.server.process().ResidentBytes());
      stretch.disk = std::max(stretch.disk, trial_.server.DiskBytes());
    } while (Clock::now() < end);
    stretch.per_second =
        static_cast<double>(trial_.meter.operations() - before) / Seconds(Clock::now() - start);
    return stretch;
  }

  void Finish() {
    watcher_.on_event = [](Write) {};
    pages_.Drain();
    gets_.Drain();
    puts_.Drain();
    trial_.loop.RunUntil([this] { return watched() == trial_.ledger.last_revision(); });
    if (compaction_) compaction_->Await();
    ReadBack(trial_);
  }

 private:
  std::int64_t watched() const {
    return Ledger::kFirstRevision - 1 + first_write_ + watcher_.events();
  }

  // As Kubernetes does it: up to where the store was the time before.
  void CompactIfDue() {
    if (Clock::now() < due_ || (compaction_ && !compaction_->finished())) return;
    due_ = Clock::now() + interval_;
    const std::int64_t revision = std::exchange(next_revision_, watched());
    if (revision <= request_.revision()) return;
    request_.set_revision(revision);
    compaction_.emplace(trial_, kCompactMethod, request_, reply_);
    trial_.ledger.ForgetBefore(revision - kMostLead);
  }

  Trial& trial_;
  Puts puts_;
  Gets gets_;
  Pages pages_;
  Watchers watcher_;
  const std::int64_t first_write_;
  const Clock::duration interval_;
  Clock::time_point due_;
  std::int64_t next_revision_ = 0;
  etcdserverpb::CompactionRequest request_;
  etcdserverpb::CompactionResponse reply_;
  std::optional<Errand> compaction_;
};

Result MeasureLongRun(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 256);
  Fill(trial);
  MixedLoad load(trial);
  // Long enough for history to reach its full length.
  load.Run(Clock::now() + std::min<Clock::duration>(settings.warm_up(), 3 * kCompactionInterval));
  std::vector<Extra> series;
  Result result = trial.MeasureWarm([&](Clock::time_point) {
    series.clear();
    for (std::size_t number = 1; number <= kStretches; ++number) {
      const Stretch stretch = load.Run(Clock::now() + settings.duration / kStretches);
      const std::string label = fmt::format("part {} of {}, ", number, kStretches);
      series.push_back({label + "calls a second", Extra::kCount, stretch.per_second});
      series.push_back({label + "most memory", Extra::kBytes, stretch.memory});
      series.push_back({label + "most disk", Extra::kBytes, stretch.disk});
    }
  });
  result.extras = std::move(series);
  result.extras.push_back({"longest call", Extra::kSeconds, trial.meter.longest()});
  load.Finish();
  return result;
}

}  // namespace

std::vector<Workload> LongRunWorkloads() {
  return {{"mixed",
           "On 1,000,000 keys of 256 B: 128 puts, 64 gets and a page of 100 in flight, and\n"
           "a watcher of all. Nine puts in ten go to a tenth of the keys. Every 10 s, all\n"
           "but the last 10 s is compacted. Meant for --duration 900.",
           MeasureLongRun}};
}

}  // namespace watchkv::bench
