#include "bench/trial.h"

#include <algorithm>
#include <cmath>

#include "bench/errand.h"
#include "bench/setup.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {

std::uint32_t Settings::Scaled(std::uint32_t count) const { return std::ceil(count * scale); }

std::uint32_t Settings::keys() const { return std::max(Scaled(100'000), 1000U); }

Settings Settings::Secured() const {
  Settings changed = *this;
  changed.deployment.secure = true;
  return changed;
}

Settings Settings::OnThree() const {
  Settings changed = *this;
  changed.deployment.members = 3;
  return changed;
}

Trial::Trial(const Settings& settings, std::uint32_t keys, std::size_t value_bytes)
    : settings(settings),
      server(settings.program, settings.deployment, settings.scratch),
      dataset(settings.seed, keys, value_bytes),
      ledger(keys) {
  if (server.members() > 1) AwaitLeader(*this);
  if (settings.deployment.secure) EnableAuth(*this);
  // etcd listens before it has elected itself; this call waits for that.
  CheckTotals();
}

void Trial::Invoke(std::string_view method, const Message& request, Message& reply,
                   std::size_t member) {
  Errand(*this, method, request, reply, member).Await();
}

void Trial::CheckTotals() {
  etcdserverpb::RangeRequest request;
  request.set_key(std::string(Dataset::kPrefix));
  request.set_range_end(PrefixEnd(Dataset::kPrefix));
  request.set_count_only(true);
  etcdserverpb::RangeResponse reply;
  Invoke(kRangeMethod, request, reply);
  if (reply.count() != ledger.written_keys() ||
      reply.header().revision() != ledger.last_revision()) {
    Fail("the store has {} keys at revision {}, not {} at {}", reply.count(),
         reply.header().revision(), ledger.written_keys(), ledger.last_revision());
  }
}

void Trial::Settle() {
  constexpr auto kSlice = std::chrono::milliseconds(100);
  for (const auto end = Clock::now() + std::chrono::seconds(30); Clock::now() < end;) {
    const double before = server.CpuSeconds();
    loop.RunUntil(Clock::now() + kSlice);
    if (server.CpuSeconds() - before < Seconds(kSlice) / 50) return;
  }
}

Result Trial::Measure(const std::function<void(Clock::time_point)>& run) {
  run(Clock::now() + settings.warm_up());
  return MeasureWarm(run);
}

Result Trial::MeasureWarm(const std::function<void(Clock::time_point)>& run) {
  const auto give_up = Clock::now() + std::chrono::minutes(1);
  meter.Start(server);
  do {
    run(Clock::now() + settings.duration);
  } while (meter.empty() && Clock::now() < give_up);
  return meter.Read(server);
}

}  // namespace watchkv::bench
