// The C++ client, from one thread.
#include "watchkv/client.h"

#include <absl/strings/str_cat.h>

#include <atomic>
#include <semaphore>
#include <stop_token>
#include <string>

#include "bench/steps.h"
#include "bench/text_tree.h"
#include "bench/workloads/workloads.h"
#include "watchkv/mirror.h"

namespace watchkv::bench {
namespace {

void Must(const absl::Status& status) {
  if (!status.ok()) Fail("the client failed: {}", status.ToString());
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

Client ConnectClient(Trial& trial) {
  Client client = Must(Client::Create(
      {.endpoints = {absl::StrCat("127.0.0.1:", trial.server.address().port.number())},
       .timeout = std::chrono::minutes(1)}));
  Must(client.Connect());
  return client;
}

// A watch that shows each put to `on_put`, which says whether it was one to wait for.
class AwaitedWatch {
 public:
  AwaitedWatch(const Client& client, const Selector& keys, const WatchOptions& options,
               const std::function<bool(const KeyValue&)>& on_put)
      : handle_(Must(client.Watch(keys, options, [=, this](const WatchEvent& event) {
          if (event.type == WatchEvent::Type::kPut && on_put(event.kv)) awaited_.release();
          if (event.type != WatchEvent::Type::kEnded) return;
          end_ = event.status;
          awaited_.release();
        }))) {}

  void Await() {
    if (!awaited_.try_acquire_for(std::chrono::minutes(1))) Fail("a watch is a minute late");
    Must(end_);
  }

 private:
  std::counting_semaphore<> awaited_{0};
  absl::Status end_;
  WatchHandle handle_;
};

Extra TimePutToCallback(const Settings& settings, const Client& client, std::string_view label,
                        const WatchOptions& options) {
  std::atomic<std::int64_t> puts = 0;
  AwaitedWatch watch(client, Selector::Key("/watched"), options, [&](const KeyValue& kv) {
    if (kv.value != absl::StrCat(puts.load())) Fail("a watch received {} out of turn", kv.value);
    return true;
  });
  return TimeRepeated(settings, label, [&] {
    Must(client.Put("/watched", absl::StrCat(++puts)));
    watch.Await();
  });
}

Result MeasureClientCalls(const Settings& settings) {
  Trial trial(settings, settings.Scaled(10'000), 128);
  const TextTree tree(trial);
  const Client client = ConnectClient(trial);
  Result result = MeasureRepeated(trial, [&] {
    const std::uint32_t number = trial.dataset.RandomBelow(tree.size());
    const KeyValue kv = Must(client.Get(tree.Key(number))).value_or(KeyValue());
    tree.Check(number, kv.key, kv.value);
  });
  const auto time = [&](std::string_view label, const Step& step) {
    result.extras.push_back(TimeRepeated(settings, label, step));
  };

  Revision revision = 0;
  for (const auto& [size, bytes] : {std::pair{"16 B", 16}, {"1 MiB", 1 << 20}}) {
    std::string value;
    Dataset(settings.seed, 1, bytes).MakeValue({}, value);
    time(fmt::format("put of {}", size),
         [&] { revision = Must(client.Put("/one", value)).revision; });
    time(fmt::format("get of {}", size), [&] {
      const KeyValue kv = Must(client.Get("/one")).value_or(KeyValue());
      if (kv.value != value || kv.mod_revision != revision) Fail("a get missed the last put");
    });
  }
  time("compare-and-put", [&] {
    const TxnResult done = Must(client.Commit(
        Txn().If(Compare::ModRevision("/one") == revision).Then(Op::Put("/one", "1"))));
    if (!done.succeeded) Fail("a transaction with a true compare did not put");
    revision = done.revision;
  });
  LeaseId lease = 0;
  time("lease grant", [&] { lease = Must(client.GrantLease(std::chrono::hours(1))).id; });
  time("lease renewal", [&] { Must(client.RenewLease(lease)); });
  time("attach and detach",
       [&] { Must(client.Watch(Selector::Key("/one"), {}, [](const WatchEvent&) {})).Detach(); });
  result.extras.insert(
      result.extras.end(),
      {TimePutToCallback(settings, client, "put to callback, every", {}),
       TimePutToCallback(settings, client, "put to callback, latest at 1 ms",
                         {.mode = WatchMode::kLatest, .interval = std::chrono::milliseconds(1)}),
       TimePutToCallback(settings, client, "put to callback, sync", {.mode = WatchMode::kSync})});
  return result;
}

void ListLevels(const Client& client, const TextTree& tree, const std::string& path,
                std::uint32_t& next) {
  ListOptions options;
  do {
    const ListPage page = Must(client.List(path, options));
    for (const ListEntry& entry : page.entries) {
      if (entry.kv) tree.Check(next++, entry.path, entry.kv->value);
      if (entry.has_children) ListLevels(client, tree, entry.path, next);
    }
    options.page_token = page.next_page_token;
  } while (!options.page_token.empty());
}

Extra TimeWorker(const Client& client, const TextTree& tree) {
  const std::uint32_t count = (tree.size() + 49) / 50;
  return TimeOnce("a worker on a fiftieth, each", count, [&] {
    Must(client.CreateObserver("bench", Selector::Range(tree.Key(0), tree.Key(count)),
                               {.backfill = true}));
    std::stop_source stop;
    std::uint32_t committed = 0;
    const auto on_event = [&](const WorkerEvent& event) {
      if (event.type == WorkerEvent::Type::kJoined) return;
      if (event.type != WorkerEvent::Type::kCommitted || ++committed == count) stop.request_stop();
    };
    const auto work = [](const DirtyKey& key, Txn& txn) {
      txn.Then(Op::Put("/done" + key.kv.key, key.kv.value));
      return absl::OkStatus();
    };
    Must(client.Work("bench", {.on_event = on_event}, work, stop.get_token()));
    const auto done = Must(client.Range(Selector::Tree("/done"), {.count_only = true})).count;
    if (done != count) Fail("a worker handled {} keys of {}", done, count);
    Must(client.DeleteObserver("bench"));
  });
}

Result MeasureClientBulk(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 128);
  const TextTree tree(trial);
  const Client client = ConnectClient(trial);
  const Selector all = Selector::Tree(std::string(TextTree::kRoot));
  std::uint32_t next = 0;
  const auto take = [&](const KeyValue& kv) {
    tree.Check(next++, kv.key, kv.value);
    return next == tree.size();
  };
  Result result = MeasureOnce(trial, tree.size(), [&] {
    Must(client.Scan(all, {}, [&](const KeyValue& kv) {
      take(kv);
      return absl::OkStatus();
    }));
  });
  tree.CheckCount(next);

  const auto time = [&](std::string_view label, const Step& step) {
    next = 0;
    result.extras.push_back(TimeOnce(fmt::format("{}, each", label), tree.size(), step));
    tree.CheckCount(next);
  };
  time("Range", [&] {
    for (const KeyValue& kv : Must(client.Range(all)).kvs) take(kv);
  });
  time("List", [&] { ListLevels(client, tree, all.key, next); });
  time("a watch's snapshot", [&] { AwaitedWatch(client, all, {.snapshot = true}, take).Await(); });
  time("a watch's replay", [&] { AwaitedWatch(client, all, {.from = 1}, take).Await(); });
  time("a latest watch's batch",
       [&] { AwaitedWatch(client, all, {.mode = WatchMode::kLatest, .from = 1}, take).Await(); });
  time("Mirror", [&] {
    Must(Must(Mirror::Create(client, all)).Read([&](const MirrorView& view) {
      for (const auto& [key, kv] : view.keys) take(kv);
    }));
  });
  result.extras.push_back(TimeWorker(client, tree));
  return result;
}

}  // namespace

std::vector<Workload> ClientWorkloads() {
  return {
      {.name = "client",
       .description = "The C++ client, one call at a time: gets out of 10,000 keys, and then the\n"
                      "median time of each other call.",
       .run_at_sizes = MeasureClientCalls},
      {.name = "client-bulk",
       .description =
           "The C++ client scans 1,000,000 keys with 256 B of text, and then reads them\n"
           "in each other way. An operation is a key. Times include checking it.",
       .run_at_sizes = MeasureClientBulk},
  };
}

}  // namespace watchkv::bench
