#include "api/admission.h"

#include "base/memory.h"
#include "base/wire.h"
#include "disk/room.h"
#include "node/space_monitor.h"
#include "state/reply_size.h"
#include "state/transaction.h"

namespace watchkv::api {

using internal::Command;
using state::Alarms;

namespace {

enum class Urgency {
  kOrdinary,
  // It changes no key, and may be part of the cure. No alarm refuses it.
  kUpkeep,
  // It lets other writes go on, so refusing it would prolong the overload too.
  kRelease,
};

bool IsBareAcknowledgement(std::string_view encoded) {
  constexpr std::size_t kMostBareBytes = 256;
  v1::AcknowledgeRequest request;
  return encoded.size() < kMostBareBytes && wire::Parse(encoded, request) && !request.has_txn();
}

Urgency UrgencyOf(Command::KindCase kind, std::string_view encoded) {
  switch (kind) {
    case Command::kAcknowledge:
      return IsBareAcknowledgement(encoded) ? Urgency::kRelease : Urgency::kOrdinary;
    case Command::kEndSession:
      return Urgency::kRelease;
    case Command::kAttach:
    case Command::kDeleteObserver:
    case Command::kRaiseAlarm:
    case Command::kClearAlarm:
    case Command::kChangeAuth:
      return Urgency::kUpkeep;
    default:
      return Urgency::kOrdinary;
  }
}

}  // namespace

Growth GrowthOf(const etcdserverpb::TxnRequest& request) {
  return state::MayPut(request) ? Growth::kMayGrow : Growth::kNone;
}

std::size_t WriteReplyLimit() {
  constexpr std::uint64_t kLeast = 8 << 20;
  // It is copied as it grows, and once more into a transaction's reply or into JSON.
  static const std::size_t bytes =
      std::clamp<std::uint64_t>(MemoryLimitBytes() / 32, kLeast, state::kMaxWriteReplyBytes);
  return bytes >> 20 << 20;
}

void Submit(Context& context, const Sender& sender, Command::KindCase kind,
            std::string_view encoded, Growth growth, node::OnOutcome done) {
  const Settings& settings = context.settings;
  const Urgency urgency = UrgencyOf(kind, encoded);
  if (encoded.size() > settings.max_request_bytes) return done(Refuse(Refusal::kRequestTooLarge));
  const unsigned heeded =
      (urgency == Urgency::kOrdinary ? Alarms::BitOf(etcdserverpb::CORRUPT) : 0) |
      (growth == Growth::kMayGrow ? Alarms::BitOf(etcdserverpb::NOSPACE) : 0);
  if (absl::Status alarm = context.replica.alarms().Check(heeded); !alarm.ok())
    return done(std::move(alarm));
  if (disk::IsFull() && urgency == Urgency::kOrdinary) {
    // Not even a deletion can be logged. A watcher's or a worker's receipt waits for room.
    const bool receipt = kind == Command::kAcknowledge || kind == Command::kComplete;
    if (!receipt || growth == Growth::kMayGrow) return done(Refuse(Refusal::kNoSpace));
  }
  if (context.standing.cut_off && !context.node.failed()) return done(Refuse(Refusal::kNoLeader));
  if (growth == Growth::kMayGrow && settings.quota_bytes != 0 &&
      context.store.usage().retained_bytes + context.replica.leases().bytes() + encoded.size() >
          settings.quota_bytes) {
    // As in etcd, whoever gets the error can already see the alarm, and it stays until disarmed.
    return context.proposer.Propose(
        Command::kRaiseAlarm, node::NoSpaceAlarm(context.replica, /*automatic=*/false),
        [done = std::move(done)](const auto&) mutable { done(Refuse(Refusal::kNoSpace)); });
  }
  std::string trailer = state::CommandTrailer(sender.user, sender.hold);
  if (const std::size_t limit = WriteReplyLimit(); limit < state::kMaxWriteReplyBytes) {
    wire::AppendNumber(trailer, Command::kReplyLimitMibFieldNumber, limit >> 20);
  }
  if (!context.node.alone()) {
    wire::AppendNumber(trailer, Command::kPasswordRevisionFieldNumber, sender.password_revision);
    wire::AppendNumber(trailer, Command::kHeededAlarmsFieldNumber, heeded);
  }
  urgency == Urgency::kRelease ? context.proposer.Insist(kind, encoded, std::move(done), trailer)
                               : context.proposer.Propose(kind, encoded, std::move(done), trailer);
}

void SubmitOwn(Context& context, Command::KindCase kind, std::string_view encoded,
               node::OnOutcome done) {
  context.proposer.Insist(kind, encoded, std::move(done));
}

}  // namespace watchkv::api
