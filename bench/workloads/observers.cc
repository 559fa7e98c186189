// The dataset's first keys are inputs. Work on one writes one of the outputs, which follow them.
#include "bench/kv_loads.h"
#include "bench/workers.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

constexpr std::uint32_t kOutputs = 1000;
constexpr std::uint32_t kRound = 1000;

std::uint32_t Inputs(const Trial& trial) { return trial.dataset.keys() - kOutputs; }

// Puts the input's output, if the input is unchanged.
Write MakeTxn(Trial& trial, std::uint32_t input, etcdserverpb::TxnRequest& txn) {
  if (txn.compare().empty()) {
    txn.add_compare()->set_target(etcdserverpb::Compare::MOD);
    txn.add_success();
  }
  trial.dataset.MakeKey(input, *txn.mutable_compare(0)->mutable_key());
  txn.mutable_compare(0)->set_mod_revision(trial.ledger.newest_revision(input));
  return MakePut(trial, Inputs(trial) + input % kOutputs,
                 *txn.mutable_success(0)->mutable_request_put());
}

// The workers' transactions, as many in flight, on random inputs.
class PlainTransactions : public Load {
 public:
  explicit PlainTransactions(Trial& trial)
      : Load(trial, kTxnMethod, {.in_flight = kInFlight, .connections = Workers::kCount}) {}

  // Returns the inputs.
  std::vector<std::uint32_t> Commit(std::uint32_t count) {
    Run(count);
    return std::exchange(inputs_, {});
  }

 private:
  static constexpr std::size_t kInFlight = Workers::kCount * Workers::kClaimsEach;

  const Message& MakeRequest(std::size_t slot) override {
    inputs_.push_back(trial_.dataset.RandomBelow(Inputs(trial_)));
    writes_[slot] = MakeTxn(trial_, inputs_.back(), request_);
    return request_;
  }

  void CheckReply(std::size_t slot, std::string_view reply) override {
    Parse(reply, reply_);
    CheckTxnPut(trial_, writes_[slot], reply_);
  }

  std::vector<std::uint32_t> inputs_;
  Write writes_[kInFlight];
  etcdserverpb::TxnRequest request_;
  etcdserverpb::TxnResponse reply_;
};

// Times `round` again and again. Off the clock, it puts the inputs that the last round returned.
Result MeasureRounds(Trial& trial, const std::function<std::vector<std::uint32_t>()>& round) {
  Puts puts(trial, kBusy);
  puts.set_metering(Load::kUnmetered);
  std::vector<std::uint32_t> done;
  puts.choose_key = [&] {
    const std::uint32_t key = done.back();
    done.pop_back();
    return key;
  };
  return trial.Measure([&](Clock::time_point end) {
    while (Clock::now() < end) {
      trial.meter.Exclude(trial.server, [&] { puts.Run(std::ssize(done)); });
      done = round();
    }
  });
}

Result MeasurePlain(const Settings& settings, std::uint32_t inputs) {
  Trial trial(settings, inputs + kOutputs, 256);
  Fill(trial);
  trial.Settle();
  PlainTransactions transactions(trial);
  Result result = MeasureRounds(trial, [&] { return transactions.Commit(kRound); });
  ReadBack(trial);
  return result;
}

Result MeasureWorkers(const Settings& settings, std::uint32_t inputs, Workers::Calls calls) {
  Trial trial(settings, inputs + kOutputs, 256);
  Workers workers(trial, inputs, calls, std::bind_front(MakeTxn, std::ref(trial)));
  Result result = MeasureRounds(trial, [&] { return workers.Complete(kRound); });
  workers.Finish(inputs - kRound);
  ReadBack(trial);
  return result;
}

enum Backlog { kSmall, kLarge };

template <Backlog kBacklog, Workers::Calls kCalls>
std::vector<Row> CompareWorkers(const Settings& settings) {
  const std::uint32_t backlog = kBacklog == kLarge ? settings.Scaled(1'000'000) : 1000;
  // A round takes the backlog from as far above its mean to as far below.
  const std::uint32_t inputs = backlog + kRound / 2;
  const Result plain = MeasurePlain(settings, inputs);
  Result result = MeasureWorkers(settings, inputs, kCalls);
  result.extras = {{"throughput against plain transactions (target: at least 50%)", Extra::kShare,
                    *result.per_second / *plain.per_second}};
  return {{"workers", result}, {"plain", plain}};
}

}  // namespace

std::vector<Workload> ObserverWorkloads() {
  return {
      {.name = "observe",
       .description =
           "Four workers of a durable observer, with 64 claims each and a call for each\n"
           "completion. Its transaction compares the changed key's revision and puts 256 B\n"
           "to one of 1,000 other keys. A round drains the backlog from 1,500 keys to 500,\n"
           "at any scale. It is timed from sending its first completion until all 1,000 have\n"
           "committed and the workers have been pushed as many new claims. The puts that\n"
           "dirty those keys again between rounds use up --duration, but count towards\n"
           "neither throughput nor CPU. The baseline has no observer, and sends the same\n"
           "transactions to Txn, 256 in flight, in the same rounds with puts between. An\n"
           "operation is a transaction committed; latency is that of a call.",
       .run_with_baseline = CompareWorkers<kSmall, Workers::kSingle>},
      {.name = "observe-big",
       .description =
           "The same rounds with a backlog that stays within 500 of 1,000,000 keys, against\n"
           "plain transactions on as many. Filling the store is not timed.",
       .run_with_baseline = CompareWorkers<kLarge, Workers::kSingle>},
      {.name = "batched",
       .description =
           "`observe`, but a worker has one call in flight with all the completions it has\n"
           "ready, as the C++ client does. The baseline still needs a call per transaction.",
       .run_with_baseline = CompareWorkers<kSmall, Workers::kBatched>},
      {.name = "batched-big",
       .description = "`observe-big`, batched likewise.",
       .run_with_baseline = CompareWorkers<kLarge, Workers::kBatched>},
  };
}

}  // namespace watchkv::bench
