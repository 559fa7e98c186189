#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

Result MeasurePuts(const Settings& settings, std::size_t value_bytes, Shape shape) {
  Trial trial(settings, settings.keys(), value_bytes);
  Result result = Puts(trial, shape).Measure();
  ReadBack(trial);
  return result;
}

// Kubernetes's update: put if the key is still at the revision we know, or else read it.
class CompareAndPuts : public Load {
 public:
  CompareAndPuts(Trial& trial, Shape shape)
      : Load(trial, kTxnMethod, shape),
        writes_(shape.in_flight),
        compare_(*request_.add_compare()),
        put_(*request_.add_success()->mutable_request_put()),
        get_(*request_.add_failure()->mutable_request_range()) {
    compare_.set_target(etcdserverpb::Compare::MOD);
  }

  // The measured transactions all succeed, as they would on a server that never compared.
  void CheckStaleCompareFails() {
    Aim(0, trial_.ledger.newest_revision(0) - 1);
    trial_.Invoke(kTxnMethod, request_, reply_);
    if (reply_.succeeded()) Fail("a transaction succeeded although its compare was stale");
  }

 private:
  void Aim(std::uint32_t key, std::int64_t revision) {
    trial_.dataset.MakeKey(key, *compare_.mutable_key());
    compare_.set_mod_revision(revision);
    get_.set_key(compare_.key());
  }

  const Message& MakeRequest(std::size_t slot) override {
    // Each slot has keys of its own, so no two transactions conflict.
    const std::size_t slots = writes_.size();
    const std::uint32_t key =
        trial_.dataset.RandomBelow(trial_.dataset.keys() / slots) * slots + slot;
    Aim(key, trial_.ledger.newest_revision(key));
    writes_[slot] = MakePut(trial_, key, put_);
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    CheckTxnPut(trial_, writes_[slot], reply_);
  }

  std::vector<Write> writes_;
  etcdserverpb::TxnRequest request_;
  etcdserverpb::Compare& compare_;
  etcdserverpb::PutRequest& put_;
  etcdserverpb::RangeRequest& get_;
  etcdserverpb::TxnResponse reply_;
};

Result MeasureTransactions(const Settings& settings) {
  Trial trial(settings, settings.keys(), 1536);
  Fill(trial);
  CompareAndPuts transactions(trial, kBusy);
  Result result = transactions.Measure();
  transactions.CheckStaleCompareFails();
  ReadBack(trial);
  return result;
}

}  // namespace

std::vector<Workload> WriteWorkloads() {
  return {
      {"put", "Puts of 256 B to random keys out of 100,000; 256 in flight on 16 connections.",
       [](const Settings& settings) { return MeasurePuts(settings, 256, kBusy); }},
      {"put-one", "The same puts, one in flight. Compare its latency with the floor.",
       [](const Settings& settings) {
         return MeasurePuts(settings, 256, {.in_flight = 1, .connections = 1});
       }},
      {"put-large", "Puts of 16 KiB; 64 in flight on 16 connections.",
       [](const Settings& settings) {
         return MeasurePuts(settings, 16 << 10, {.in_flight = 64, .connections = 16});
       }},
      {"txn",
       "Kubernetes's update: a transaction that compares a key's mod revision and puts\n"
       "1.5 KiB, or else gets the key. On 100,000 existing keys, with no conflicts;\n"
       "256 in flight on 16 connections.",
       MeasureTransactions},
      {"http-put", "As put, through the JSON gateway on 64 HTTP/1.1 keep-alive connections.",
       [](const Settings& settings) { return MeasurePuts(settings, 256, kBusyGateway); }},
      {"tls-put", "As put, over TLS 1.3 with authentication, as a user whose role covers the keys.",
       [](const Settings& settings) { return MeasurePuts(settings.Secured(), 256, kBusy); }},
      {"3-put",
       "As put, on three members with the connections spread over them. CPU and memory\n"
       "are those of all three.",
       [](const Settings& settings) { return MeasurePuts(settings.OnThree(), 256, kBusy); }},
  };
}

}  // namespace watchkv::bench
