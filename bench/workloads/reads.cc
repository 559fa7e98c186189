#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

// A random page of a listing. Its count covers all keys from there to the end of the prefix.
class Pages : public Load {
 public:
  Pages(Trial& trial, Shape shape, std::uint32_t page_keys)
      : Load(trial, kRangeMethod, shape), page_keys_(page_keys), first_keys_(shape.in_flight) {
    request_.set_range_end(PrefixEnd(Dataset::kPrefix));
    request_.set_limit(page_keys_);
  }

 private:
  const Message& MakeRequest(std::size_t slot) override {
    first_keys_[slot] = trial_.dataset.RandomBelow(trial_.dataset.keys() / page_keys_) * page_keys_;
    trial_.dataset.MakeKey(first_keys_[slot], *request_.mutable_key());
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    std::uint32_t key = first_keys_[slot];
    CheckPageSize(reply_, page_keys_, trial_.dataset.keys() - key);
    for (const mvccpb::KeyValue& kv : reply_.kvs()) CheckNewest(trial_, key++, kv);
  }

  std::uint32_t page_keys_;
  std::vector<std::uint32_t> first_keys_;
  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
};

template <typename Reads, typename... Arguments>
Result MeasureReads(const Settings& settings, Shape shape, Arguments... arguments) {
  Trial trial(settings, settings.keys(), 256);
  Fill(trial);
  return Reads(trial, shape, arguments...).Measure();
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
         return MeasureReads<Pages>(settings, {.in_flight = 4, .connections = 4}, 500);
       }},
      {"http-get", "As get, through the JSON gateway on 64 HTTP/1.1 keep-alive connections.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings, kBusyGateway); }},
      {"http-range",
       "As page, but of 10,000 keys (about 5 MB of JSON), through the gateway on one\n"
       "connection. Latency includes decoding and checking the reply: see client/op.",
       [](const Settings& settings) {
         return MeasureReads<Pages>(settings, {.in_flight = 1, .protocol = Shape::kGateway},
                                    settings.keys() / 10);
       }},
      {"tls-get", "As get, with TLS and authentication as in tls-put.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings.Secured(), kBusy); }},
      {"3-get", "As get, on three members with the connections spread over them.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings.OnThree(), kBusy); }},
  };
}

}  // namespace watchkv::bench
