#include <algorithm>
#include <deque>
#include <set>

#include "bench/connection.h"
#include "bench/setup.h"
#include "bench/workloads/workloads.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {
namespace {

constexpr auto kKnockInterval = std::chrono::milliseconds(5);
// Without it each kill would come at the same point between two heartbeats.
constexpr std::uint32_t kJitterMs = 100;

// A put that may fail, or never be answered.
class Knock : public Call {
 public:
  using OnSuccess = std::function<void()>;

  explicit Knock(OnSuccess on_success)
      : Call(kPutMethod, kUnary), on_success_(std::move(on_success)) {}

 private:
  void OnReply(std::string_view) override {}
  void OnFinish() override { on_success_(); }
  void OnFailure(std::string_view, std::string_view) override {}

  OnSuccess on_success_;
};

class Outages {
 public:
  explicit Outages(Trial& trial) : trial_(trial) {}

  // Gives the time from killing the leader until a put that was sent after that returns.
  double KillLeader() {
    std::deque<Knock> knocks;
    std::deque<Connection> followers;
    for (std::size_t member = 1; member < trial_.server.members(); ++member) {
      followers.emplace_back(trial_.loop, trial_.server.address(member));
    }
    std::optional<Clock::time_point> killed;
    std::optional<Clock::time_point> resumed;
    const auto kill_at = Clock::now() + trial_.settings.warm_up() +
                         std::chrono::milliseconds(trial_.dataset.RandomBelow(kJitterMs));
    while (!resumed) {
      if (!killed && Clock::now() >= kill_at) {
        killed = Clock::now();
        trial_.server.process().Kill();
      }
      if (killed && Clock::now() > *killed + std::chrono::minutes(1)) {
        Fail("no put succeeded within a minute of the leader's death");
      }
      // None waits for another, so no client's timeout or back-off is in the figure.
      etcdserverpb::PutRequest request;
      request.set_key(fmt::format("{}{}", Dataset::kPrefix, ++sent_));
      Knock& knock = knocks.emplace_back([&, key = request.key(), counts = killed.has_value()] {
        acknowledged_.insert(key);
        if (counts && !resumed) resumed = Clock::now();
      });
      knock.Send(request);
      followers[sent_ % followers.size()].Start(knock);
      trial_.loop.RunUntil([&] { return resumed.has_value(); }, Clock::now() + kKnockInterval);
    }
    return Seconds(*resumed - *killed);
  }

  // Each put has a key of its own.
  void CheckPuts() {
    etcdserverpb::RangeRequest request;
    request.set_key(std::string(Dataset::kPrefix));
    request.set_range_end(PrefixEnd(Dataset::kPrefix));
    etcdserverpb::RangeResponse reply;
    trial_.Invoke(kRangeMethod, request, reply);
    for (const mvccpb::KeyValue& kv : reply.kvs()) {
      if (kv.version() != 1) Fail("the put of {} was applied {} times", kv.key(), kv.version());
      acknowledged_.erase(kv.key());
    }
    if (!acknowledged_.empty()) Fail("the acknowledged put of {} is lost", *acknowledged_.begin());
  }

 private:
  Trial& trial_;
  std::size_t sent_ = 0;
  std::set<std::string> acknowledged_;
};

Result MeasureFailover(const Settings& settings) {
  Trial trial(settings.OnThree(), settings.keys(), 256);
  Outages outages(trial);
  std::vector<double> times(settings.Scaled(15) | 1);
  for (double& time : times) {
    time = outages.KillLeader();
    trial.server.Start();
    AwaitLeader(trial);
  }
  outages.CheckPuts();
  std::ranges::sort(times);
  return {.extras = {{"until writes resume, median", Extra::kSeconds, times[times.size() / 2]},
                     {"shortest", Extra::kSeconds, times.front()},
                     {"longest", Extra::kSeconds, times.back()}}};
}

}  // namespace

std::vector<Workload> FailoverWorkloads() {
  return {{"3-failover",
           "Kills the leader of three members with SIGKILL, 15 times, while a put goes to a\n"
           "follower every 5 ms. The time is until a put sent after the kill has returned.",
           MeasureFailover}};
}

}  // namespace watchkv::bench
