#include <deque>
#include <limits>

#include "bench/kv_loads.h"
#include "bench/native_watch.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr std::uint32_t kHeldKey = 0;
constexpr std::uint32_t kLongestAckTimeoutMs = 60'000;

class Acknowledgements : public Load {
 public:
  // The next event can overtake a reply, and must not wait for its slot.
  explicit Acknowledgements(Trial& trial)
      : Load(trial, "/watchkv.v1.WatchKV/Acknowledge", {.in_flight = 4, .connections = 1}) {
    set_metering(kUnmetered);
  }

  void Add(const std::string& hold) {
    holds_.push_back(hold);
    Allow(1);
  }

 private:
  const Message& MakeRequest(std::size_t) override {
    request_.set_hold(std::move(holds_.front()));
    holds_.pop_front();
    return request_;
  }

  void CheckReply(std::size_t, std::string_view reply) override {
    Parse(reply, reply_);
    if (reply_.stale() || reply_.has_txn()) {
      Fail("a plain acknowledgement was answered with {}", reply_.ShortDebugString());
    }
  }

  std::deque<std::string> holds_;
  v1::AcknowledgeRequest request_;
  v1::AcknowledgeResponse reply_;
};

// Writers of one key, and a `sync` watcher of it. It fails if a put returns, or the next is
// delivered, before the watcher has acknowledged.
class HeldKey : public NativeWatch {
 public:
  HeldKey(Trial& trial, Shape writers)
      : NativeWatch(trial), puts(trial, writers), acknowledgements_(trial) {
    puts.choose_key = [this] {
      ++sent_;
      return kHeldKey;
    };
    puts.on_reply = [this](std::int64_t revision) {
      if (revision > acknowledged_) Fail("the put at revision {} returned while held", revision);
    };
    v1::WatchRequest request;
    request.set_mode(v1::WatchRequest::SYNC);
    request.set_ack_timeout_ms(kLongestAckTimeoutMs);
    trial.dataset.MakeKey(kHeldKey, *request.add_selectors()->mutable_key());
    Attach(request);
  }

  // Keeps every writer busy, and from now on leaves each event unacknowledged until Release.
  void Hold() {
    holding_ = true;
    puts.Allow(std::numeric_limits<std::int64_t>::max());
  }

  // Waits for an event, checks that its value is still current, and acknowledges it.
  void Release() {
    trial_.loop.RunUntil([&] { return held_.has_value(); });
    CheckCurrent(trial_, held_->kv());
    Acknowledge();
  }

  // Lets the writers through, and checks that the watcher has had every put.
  void Finish() {
    // Slowly at first: acknowledging at once leaves too little time to catch a broken hold.
    for (int i = 0; i < 20; ++i) Release();
    holding_ = false;
    puts.Drain();
    acknowledgements_.Run(0);
    if (received_ != sent_) Fail("a sync watcher received {} of {} puts", received_, sent_);
  }

  Puts puts;

 private:
  void OnPut(Write write, const v1::Event& event) override {
    if (write.key != kHeldKey) Fail("a watcher of another key received {}", event.kv().key());
    if (held_) Fail("the put at revision {} overtook a hold", event.kv().mod_revision());
    ++received_;
    held_ = event;
    if (!holding_) Acknowledge();
  }

  void Acknowledge() {
    acknowledged_ = held_->kv().mod_revision();
    acknowledgements_.Add(held_->hold());
    held_.reset();
  }

  Acknowledgements acknowledgements_;
  bool holding_ = false;
  std::optional<v1::Event> held_;
  std::int64_t acknowledged_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

Result MeasureWriters(const Settings& settings, std::size_t writers, bool watched) {
  Trial trial(settings, 1, 256);
  const Shape shape{.in_flight = writers, .connections = writers};
  Result result;
  if (watched) {
    HeldKey key(trial, shape);
    result = key.puts.Measure();
    key.Hold();
    key.Finish();
  } else {
    result = Puts(trial, shape).Measure();
  }
  ReadBack(trial);
  return result;
}

std::vector<Row> CompareOneWriter(const Settings& settings) {
  const Result plain = MeasureWriters(settings, 1, false);
  Result result = MeasureWriters(settings, 1, true);
  result.extras = {{"p50 against two plain puts (target: at most 100%)", Extra::kShare,
                    *result.p50 / (2 * *plain.p50)}};
  return {{"sync", result}, {"none", plain}};
}

std::vector<Row> CompareEightWriters(const Settings& settings) {
  const Result plain = MeasureWriters(settings, 8, false);
  return {{"sync", MeasureWriters(settings, 8, true)}, {"none", plain}};
}

Result MeasureElsewhere(const Settings& settings, bool held) {
  // Often enough not to be evicted in a long run.
  constexpr auto kReleaseInterval = std::chrono::milliseconds(kLongestAckTimeoutMs / 6);
  Trial trial(settings, settings.keys() + 1, 256);
  std::optional<HeldKey> key;
  if (held) {
    key.emplace(trial, Shape{.in_flight = 256, .connections = 1});
    key->puts.set_metering(Load::kUnmetered);
    key->Hold();
  }
  Puts puts(trial, kBusy);
  puts.choose_key = [&, keys = settings.keys()] { return 1 + trial.dataset.RandomBelow(keys); };
  puts.Allow(std::numeric_limits<std::int64_t>::max());
  auto release = Clock::now() + kReleaseInterval;
  Result result = trial.Measure([&](Clock::time_point end) {
    for (; key && release < end; release += kReleaseInterval) {
      trial.loop.RunUntil(release);
      key->Release();
    }
    trial.loop.RunUntil(end);
  });
  puts.Drain();
  if (key) key->Finish();
  ReadBack(trial);
  return result;
}

std::vector<Row> CompareElsewhere(const Settings& settings) {
  const Result alone = MeasureElsewhere(settings, false);
  return {{"held", MeasureElsewhere(settings, true)}, {"none", alone}};
}

}  // namespace

std::vector<Workload> SyncWorkloads() {
  return {
      {.name = "sync-one",
       .description =
           "Puts of 256 B to one key, one in flight, with a `sync` watcher that acknowledges\n"
           "at once, against a run with none. The target is a plain put plus one round trip\n"
           "and one commit: two plain puts. CPU includes the event and the acknowledgement.",
       .run_with_baseline = CompareOneWriter},
      {.name = "sync-eight",
       .description =
           "The same with 8 writers on 8 connections. With the watcher they take turns;\n"
           "without it they share commits.",
       .run_with_baseline = CompareEightWriters},
      {.name = "sync-held",
       .description =
           "`put` while a `sync` watcher holds another key that has 256 writers waiting,\n"
           "against a run with neither. The watcher lets one through every 10 s.",
       .run_with_baseline = CompareElsewhere},
  };
}

}  // namespace watchkv::bench
