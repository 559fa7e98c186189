#include "api/admission.h"

#include "disk/room.h"
#include "node/space_monitor.h"
#include "state/transaction.h"

namespace watchkv::api {

using internal::Command;

Growth GrowthOf(const etcdserverpb::TxnRequest& request) {
  return state::MayPut(request) ? Growth::kMayGrow : Growth::kNone;
}

void Submit(Context& context, Command::KindCase kind, std::string_view encoded, Growth growth,
            node::OnOutcome done, std::string_view hold) {
  const Settings& settings = context.settings;
  const state::Alarms& alarms = context.replica.alarms();
  if (encoded.size() > settings.max_request_bytes) return done(Refuse(Refusal::kRequestTooLarge));
  if (alarms.Has(etcdserverpb::CORRUPT)) return done(Refuse(Refusal::kCorrupt));
  if (disk::IsFull()) {
    // Not even a deletion can be logged. A watcher's or a worker's receipt waits for room.
    const bool receipt = kind == Command::kAcknowledge || kind == Command::kComplete;
    if (!receipt || growth == Growth::kMayGrow) return done(Refuse(Refusal::kNoSpace));
  }
  if (growth == Growth::kMayGrow) {
    if (alarms.Has(etcdserverpb::NOSPACE)) return done(Refuse(Refusal::kNoSpace));
    if (settings.quota_bytes != 0 &&
        context.store.usage().retained_bytes + context.replica.leases().bytes() + encoded.size() >
            settings.quota_bytes) {
      // As in etcd, whoever gets the error can already see the alarm, and it stays until disarmed.
      return context.proposer.Propose(
          Command::kRaiseAlarm, node::NoSpaceAlarm(context.replica, /*automatic=*/false),
          [done = std::move(done)](const auto&) mutable { done(Refuse(Refusal::kNoSpace)); });
    }
  }
  context.proposer.Propose(kind, encoded, std::move(done), hold);
}

}  // namespace watchkv::api
