#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr int kPageKeys = 500;

// A random page of a listing. Its count covers all keys from there to the end of the prefix.
class Pages : public Load {
 public:
  Pages(Trial& trial, Shape shape)
      : Load(trial, kRangeMethod, shape), first_keys_(shape.in_flight) {
    request_.set_range_end(PrefixEnd(Dataset::kPrefix));
    request_.set_limit(kPageKeys);
  }

 private:
  const Message& MakeRequest(std::size_t slot) override {
    first_keys_[slot] = trial_.dataset.RandomBelow(trial_.dataset.keys() / kPageKeys) * kPageKeys;
    trial_.dataset.MakeKey(first_keys_[slot], *request_.mutable_key());
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    std::uint32_t key = first_keys_[slot];
    const std::int64_t remaining = trial_.dataset.keys() - key;
    if (reply_.kvs_size() != kPageKeys || reply_.count() != remaining ||
        reply_.more() != (remaining > kPageKeys)) {
      Fail("a page of {} out of {} keys has {}, with count={} and more={}", kPageKeys, remaining,
           reply_.kvs_size(), reply_.count(), reply_.more());
    }
    for (const mvccpb::KeyValue& kv : reply_.kvs()) CheckNewest(trial_, key++, kv);
  }

  std::vector<std::uint32_t> first_keys_;
  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
};

template <typename Reads>
Result MeasureReads(const Settings& settings, Shape shape) {
  Trial trial(settings, settings.keys(), 256);
  Fill(trial);
  return Reads(trial, shape).Measure();
}

}  // namespace

std::vector<Workload> ReadWorkloads() {
  return {
      {"get",
       "Linearizable gets of random keys out of 100,000, with values of 256 B; 256 in\n"
       "flight on 16 connections.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings, kBusy); }},
      {"page",
       "Random pages of 500 out of those keys, with values and the exact count of the\n"
       "rest; 4 in flight on 4 connections. An operation is a page.",
       [](const Settings& settings) {
         return MeasureReads<Pages>(settings, {.in_flight = 4, .connections = 4});
       }},
  };
}

}  // namespace watchkv::bench
