// Stores with many keys, versions or bytes.
#include <functional>

#include "bench/errand.h"
#include "bench/kv_loads.h"
#include "bench/watchers.h"
#include "bench/workloads/workloads.h"
#include "etcd/maintenance.pb.h"

namespace watchkv::bench {
namespace {

constexpr auto kBystanderInterval = std::chrono::microseconds(500);
constexpr Shape kBystanders{.in_flight = 1024, .connections = 1};

template <Result (*kMeasure)(const Settings&, std::uint32_t), std::uint32_t kItems>
Result Of(const Settings& settings) {
  return kMeasure(settings, settings.Scaled(kItems));
}

double SecondsFor(const std::function<void()>& step) {
  const auto start = Clock::now();
  step();
  return Seconds(Clock::now() - start);
}

// An operation is one of the errand's `items`; latencies are those of the bystanders' calls.
Result MeasureBeside(Trial& trial, Load& bystanders, Errand& errand, std::int64_t items) {
  bystanders.set_metering(Load::kTimeOnly);
  trial.meter.Start(trial.server);
  bystanders.Allow(1);
  bystanders.Pace(kBystanderInterval, Clock::time_point::max(), [&] { return errand.finished(); });
  bystanders.Drain();
  trial.meter.AddOperations(items);
  Result result = trial.meter.Read(trial.server);
  result.extras = {{"longest call beside it", Extra::kSeconds, trial.meter.longest()}};
  return result;
}

Result CompactBeside(Trial& trial, std::int64_t versions) {
  etcdserverpb::CompactionRequest request;
  request.set_revision(trial.ledger.last_revision());
  request.set_physical(true);
  etcdserverpb::CompactionResponse reply;
  Puts puts(trial, kBystanders);
  Errand compaction(trial, kCompactMethod, request, reply);
  Result result = MeasureBeside(trial, puts, compaction, versions);
  ReadBack(trial);
  return result;
}

// Reads of the first key at random past revisions. It must be the only one written.
class PastGets : public Load {
 public:
  explicit PastGets(Trial& trial) : Load(trial, kRangeMethod, kBusy), asked_(kBusy.in_flight) {
    trial.dataset.MakeKey(0, *request_.mutable_key());
  }

 private:
  const Message& MakeRequest(std::size_t slot) override {
    asked_[slot] = Ledger::kFirstRevision + trial_.dataset.RandomBelow(trial_.ledger.writes());
    request_.set_revision(asked_[slot]);
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    CheckPageSize(reply_, 1, 1);
    CheckVersion(trial_, 0, asked_[slot], reply_.kvs(0));
  }

  std::vector<std::int64_t> asked_;
  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
};

Result MeasureHotKey(const Settings& settings, std::uint32_t versions) {
  Trial trial(settings, 1, 256);
  trial.meter.Start(trial.server);
  Puts(trial, kBusy).Run(versions);
  Result result = trial.meter.Read(trial.server);
  const double get = 1 / *PastGets(trial).Measure().per_second;
  const double replay = SecondsFor([&] {
    Watchers watcher(trial, 1);
    watcher.Add(Dataset::kPrefix, Ledger::kFirstRevision);
    watcher.Attach();
    trial.loop.RunUntil([&] { return watcher.events() == versions; });
  });
  const Result compaction = CompactBeside(trial, versions);
  result.extras = {{"get at a past revision", Extra::kSeconds, get},
                   {"replay, for each version", Extra::kSeconds, replay / versions},
                   {"compaction, for each version", Extra::kSeconds, 1 / *compaction.per_second},
                   compaction.extras.front()};
  return result;
}

// Of a key outside the dataset, which no delete takes.
class AbsentGets : public Load {
 public:
  explicit AbsentGets(Trial& trial) : Load(trial, kRangeMethod, kBystanders) {
    request_.set_key("/absent");
  }

 private:
  const Message& MakeRequest(std::size_t) override { return request_; }
  void CheckReply(std::size_t, std::string_view reply) override {
    Parse(reply, reply_);
    CheckPageSize(reply_, 1, 0);
  }

  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
};

Result MeasureTreeDelete(const Settings& settings, std::uint32_t keys) {
  Trial trial(settings, keys, 256);
  Fill(trial);
  trial.Settle();
  etcdserverpb::DeleteRangeRequest request;
  request.set_key(std::string(Dataset::kPrefix));
  request.set_range_end(PrefixEnd(Dataset::kPrefix));
  etcdserverpb::DeleteRangeResponse reply;
  AbsentGets gets(trial);
  Errand removal(trial, "/etcdserverpb.KV/DeleteRange", request, reply);
  Result result = MeasureBeside(trial, gets, removal, keys);
  if (reply.deleted() != keys) Fail("deleted {} keys, not {}", reply.deleted(), keys);
  trial.Invoke("/etcdserverpb.KV/DeleteRange", request, reply);
  if (reply.deleted() != 0) Fail("{} deleted keys are still there", reply.deleted());
  return result;
}

Result MeasureCompaction(const Settings& settings, std::uint32_t keys) {
  Trial trial(settings, keys, 256);
  Fill(trial);
  const std::int64_t versions = std::int64_t{2} * keys;
  Puts(trial, kBusy).Run(versions);
  trial.Settle();
  return CompactBeside(trial, versions);
}

Result MeasureBackup(const Settings& settings, std::uint32_t keys) {
  constexpr std::size_t kValueBytes = 256;
  Trial trial(settings, keys, kValueBytes);
  Fill(trial);
  trial.Settle();
  Puts puts(trial, kBystanders);
  std::size_t bytes = 0;
  etcdserverpb::SnapshotResponse piece;
  Errand backup(trial, "/etcdserverpb.Maintenance/Snapshot", etcdserverpb::SnapshotRequest(),
                [&](std::string_view reply) {
                  Parse(reply, piece);
                  bytes += piece.blob().size();
                });
  Result result = MeasureBeside(trial, puts, backup, keys);
  if (bytes < keys * kValueBytes) Fail("a backup of {} keys has only {} bytes", keys, bytes);
  ReadBack(trial);
  return result;
}

// Fills the store, restarts it with none of its files in the page cache, and reads at random.
Result MeasureFullStore(const Settings& settings, std::uint32_t keys, std::size_t value_bytes) {
  Trial trial(settings, keys, value_bytes);
  trial.meter.Start(trial.server);
  Fill(trial);
  Result result = trial.meter.Read(trial.server);
  result.extras = {{"longest put", Extra::kSeconds, trial.meter.longest()}};
  trial.server.process().Stop();
  trial.server.EvictFiles();
  const double restart = SecondsFor([&] {
    trial.server.Start();
    trial.CheckTotals();
  });
  const double memory = trial.server.process().ResidentBytes();
  trial.server.EvictFiles();
  const Result gets = Gets(trial, kBusy).Measure();
  result.extras.insert(result.extras.end(),
                       {{"cold restart, for each key", Extra::kSeconds, restart / keys},
                        {"memory then, for each key", Extra::kBytes, memory / keys},
                        {"get, from a cold start", Extra::kSeconds, 1 / *gets.per_second},
                        {"most memory while reading", Extra::kBytes, *gets.memory_bytes}});
  return result;
}

Result MeasureManyKeys(const Settings& settings, std::uint32_t keys) {
  return MeasureFullStore(settings, keys, 256);
}

Result MeasureManyBytes(const Settings& settings, std::uint32_t keys) {
  Settings capped = settings;
  capped.deployment.flags = {"--memory-limit=4GiB"};
  return MeasureFullStore(capped, keys, 16 << 10);
}

}  // namespace

std::vector<Workload> LargeStoreWorkloads() {
  return {
      {.name = "hot-key",
       .description =
           "Puts 1,000,000 versions of one key, reads them at random, replays them, and\n"
           "compacts them beside 2,000 puts a second.",
       .run_at_sizes = Of<MeasureHotKey, 1'000'000>},
      {.name = "delete-tree",
       .description =
           "One request deletes 1,000,000 keys. An operation is a key; latency is that of\n"
           "2,000 gets a second beside it.",
       .run_at_sizes = Of<MeasureTreeDelete, 1'000'000>,
       .etcd_too = true},
      {.name = "compact",
       .description = "Compacts 2,000,000 versions of 1,000,000 keys, and frees their space. An\n"
                      "operation is a version; latency is that of 2,000 puts a second beside it.",
       .run_at_sizes = Of<MeasureCompaction, 1'000'000>,
       .etcd_too = true},
      {.name = "backup",
       .description =
           "Streams a backup of 1,000,000 keys. An operation is a key; latency is that of\n"
           "2,000 puts a second beside it.",
       .run_at_sizes = Of<MeasureBackup, 1'000'000>,
       .etcd_too = true},
  };
}

std::vector<Workload> HugeStoreWorkloads() {
  return {
      {.name = "many-keys",
       .description = "Puts 10,000,000 keys of 256 B in random order. Then restarts, and gets at\n"
                      "random, each with the files out of the page cache.",
       .run_at_sizes = Of<MeasureManyKeys, 10'000'000>},
      {.name = "many-bytes",
       .description = "The same with 10 GiB in values of 16 KiB, and --memory-limit=4GiB.",
       .run_at_sizes = Of<MeasureManyBytes, 655'360>},
  };
}

}  // namespace watchkv::bench
