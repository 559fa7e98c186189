#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr std::int64_t kPageKeys = 500;
constexpr auto kPutInterval = std::chrono::milliseconds(1);
constexpr auto kLongestWalk = std::chrono::seconds(30);
// One key in eleven starts unwritten, so that puts change the count as well as the values.
constexpr std::uint32_t kKeysPerGap = 10;

// Kubernetes's paged list: each page starts just after the last, at one revision.
class Walk : public Load {
 public:
  explicit Walk(Trial& trial)
      : Load(trial, kRangeMethod, {.in_flight = 1, .connections = 1}),
        pinned_revisions_(trial.dataset.keys()) {
    set_metering(kTimeOnly);
    request_.set_range_end(PrefixEnd(Dataset::kPrefix));
    request_.set_limit(kPageKeys);
  }

  // Goes back to the first key, at the present revision. No write may be in flight.
  void Pin() {
    for (std::uint32_t key = 0; key < pinned_revisions_.size(); ++key) {
      pinned_revisions_[key] = trial_.ledger.newest_revision(key);
    }
    total_ = remaining_ = trial_.ledger.written_keys();
    next_key_ = 0;
    request_.set_key(std::string(Dataset::kPrefix));
    request_.set_revision(trial_.ledger.last_revision());
  }

  // Returns the share of the keys that it read before its time was up.
  double RunBeside(Puts& puts) {
    Allow((total_ + kPageKeys - 1) / kPageKeys);
    puts.Pace(kPutInterval, Clock::now() + kLongestWalk, [&] { return remaining_ == 0; });
    Drain();
    return 1 - static_cast<double>(remaining_) / static_cast<double>(total_);
  }

 private:
  const Message& MakeRequest(std::size_t) override { return request_; }

  void CheckReply(std::size_t, std::string_view reply) override {
    Parse(reply, reply_);
    CheckPageSize(reply_, kPageKeys, remaining_);
    for (const mvccpb::KeyValue& kv : reply_.kvs()) {
      while (pinned_revisions_[next_key_] == 0) ++next_key_;
      CheckVersion(trial_, next_key_, pinned_revisions_[next_key_], kv);
      ++next_key_;
    }
    remaining_ -= reply_.kvs_size();
    trial_.meter.AddOperations(reply_.kvs_size());
    request_.set_key(reply_.kvs().rbegin()->key() + '\0');
  }

  // Of each key; zero if it did not exist.
  std::vector<std::int64_t> pinned_revisions_;
  std::int64_t total_ = 0;
  std::int64_t remaining_ = 0;
  std::uint32_t next_key_ = 0;
  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
};

Result MeasureWalks(const Settings& settings, std::uint32_t keys) {
  Trial trial(settings, keys + keys / kKeysPerGap, 256);
  Fill(trial, [](std::uint32_t key) { return key % (kKeysPerGap + 1) == kKeysPerGap; });
  trial.Settle();
  Puts puts(trial, {.in_flight = 64, .connections = 1});
  puts.set_metering(Load::kUnmetered);
  Walk walk(trial);
  double share_read = 1;
  Result result = trial.Measure([&](Clock::time_point end) {
    do {
      trial.meter.Exclude(trial.server, [&] {
        puts.Drain();
        walk.Pin();
        // Even the shortest walk must differ from one at the newest revision.
        puts.Run(64);
      });
      share_read = walk.RunBeside(puts);
    } while (Clock::now() < end);
  });
  puts.Drain();
  ReadBack(trial);
  result.extras = {
      {fmt::format("time per key of {}", keys), Extra::kSeconds, 1 / *result.per_second},
      {"share of them read in time", Extra::kShare, share_read}};
  return result;
}

Result MeasureListing(const Settings& settings) {
  const Result small = MeasureWalks(settings, settings.keys());
  Result large = MeasureWalks(settings, 10 * settings.keys());
  large.extras.insert(large.extras.end(), small.extras.begin(), small.extras.end());
  large.extras.push_back({"time per key, long list against short", Extra::kShare,
                          *small.per_second / *large.per_second});
  return large;
}

}  // namespace

std::vector<Workload> ListingWorkloads() {
  return {{"list",
           "Pages through 1,000,000 keys of 256 B, 500 at a time at one revision, with an\n"
           "exact count on each page, while 1,000 puts a second change and add keys among\n"
           "them. An operation is a key; latency is a page's. A store of 100,000 should take\n"
           "the same time per key. A walk is cut off after 30 s, which overstates the time\n"
           "per key of a server whose first pages are its slowest.",
           MeasureListing}};
}

}  // namespace watchkv::bench
