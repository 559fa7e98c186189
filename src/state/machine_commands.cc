// What each kind of command does, once it is its turn.
#include "state/machine.h"
#include "state/mutation.h"
#include "state/reply_size.h"
#include "state/rights.h"
#include "state/transaction.h"

namespace watchkv::state {

using internal::Command;

// No command has this ticket, so no reply waits for holds that are on its account.
constexpr Ticket kNobody = 0;

std::optional<HoldToken> Machine::TokenOf(const Command& command) {
  if (command.hold().empty()) return std::nullopt;
  return HoldToken::Parse(command.hold()).value_or(HoldToken());
}

Result<Reply> Machine::Run(Ticket ticket, const Command& command) {
  switch (command.kind_case()) {
    case Command::kPut:
    case Command::kDeleteRange:
    case Command::kTxn:
      if (const std::optional<HoldToken> token = TokenOf(command)) {
        if (!token->for_worker()) return WriteAsObserver(ticket, *token, command);
        if (observers_.Has(token->session)) writer_.SetAuthor(token->session);
      }
      return Seal(ticket, {ticket}, Write(command));
    case Command::kCompact:
      return Done(writer_.Compact(command.compact().revision()));
    case Command::kAttach:
      Release(sessions_.End(command.attach().request().replaces_session(), ""));
      return Done(sessions_.Attach(command.attach()));
    case Command::kAcknowledge:
      return Acknowledge(ticket, command);
    case Command::kEndSession:
      Release(sessions_.End(command.end_session().id(), command.end_session().reason()));
      return Done();
    case Command::kCreateObserver:
      return Done(
          observers_.Create(command.create_observer(), writer_.reader(), {ticket, unix_ms_}));
    case Command::kDeleteObserver:
      return Done(observers_.Delete(command.delete_observer().name()));
    case Command::kComplete:
      return Complete(ticket, command);
    case Command::kGrant:
      return Done(leases_.Grant(command.grant(), ticket));
    case Command::kEndLease:
      return EndLease(ticket, command.end_lease());
    case Command::kRenew:
      return Done(leases_.Renew(command.renew().id()));
    case Command::kAgeLeases:
      leases_.Age(command.age_leases().ms());
      return Done();
    case Command::kRaiseAlarm:
      alarms_.Raise(command.raise_alarm());
      return Done();
    case Command::kClearAlarm:
      return Reply{.revision = writer_.reader().window().current,
                   .succeeded = alarms_.Clear(command.clear_alarm())};
    case Command::kChangeAuth:
      return ChangeAuth(command.change_auth());
    case Command::kExtendToken:
      token_lives_.Extend(command.extend_token(), unix_ms_);
      return Done();
    case Command::KIND_NOT_SET:
      break;
  }
  return absl::DataLossError("the log holds a command that this watchkv does not know");
}

Result<Reply> Machine::Write(const Command& command) {
  if (command.has_put()) {
    WATCHKV_RETURN_IF_ERROR(CheckPut(writer_.reader(), leases_, command.put()));
    WATCHKV_RETURN_IF_ERROR(ReserveReply(writing_, ReplyBytes(writer_.reader(), command.put())));
    return Put(writing_, command.put());
  }
  if (command.has_delete_range()) {
    WATCHKV_RETURN_IF_ERROR(
        ReserveReply(writing_, ReplyBytes(writer_.reader(), command.delete_range())));
    return DeleteRange(writing_, command.delete_range());
  }
  if (command.has_acknowledge()) return Transact(writing_, command.acknowledge().txn());
  if (command.has_complete()) return Transact(writing_, command.complete().txn());
  return Transact(writing_, command.txn());
}

Result<Reply> Machine::WriteAsObserver(Ticket ticket, const HoldToken& token,
                                       const Command& command) {
  const internal::Hold* hold = sessions_.FindFresh(token);
  if (token.for_snapshot() ? !sessions_.Has(token.session) : !hold) return Refuse(Refusal::kStale);
  if (hold && hold->depth() >= kMaxChain) return Refuse(Refusal::kChainTooLong);
  WATCHKV_ASSIGN_OR_RETURN(const std::vector<KeyRange> footprint, FootprintOf(command));
  // What is held for the session has changed since its snapshot, and must not be written over.
  if (!hold && sessions_.HoldsAnyIn(footprint, token.session)) return Refuse(Refusal::kStale);
  WATCHKV_RETURN_IF_ERROR(sessions_.CheckRoomFor(footprint));
  writer_.SetAuthor(token.session);
  // Its reply does not wait, or two observers that write to each other would both be stuck.
  const Sessions::Origin origin =
      hold ? Sessions::Origin{hold->first_writer(), hold->depth() + 1, hold}
           : Sessions::Origin{kNobody, 1};
  return Seal(ticket, origin, Write(command));
}

Result<Reply> Machine::Acknowledge(Ticket ticket, const Command& command) {
  const HoldToken token = HoldToken::Parse(command.acknowledge().hold()).value_or(HoldToken());
  if (!sessions_.Has(token.session)) return Refuse(Refusal::kNoSession);
  Result<Reply> reply =
      command.acknowledge().has_txn() ? WriteAsObserver(ticket, token, command) : Done();
  if (reply.ok() || RefusalOf(reply.status()) == Refusal::kStale) {
    Release(sessions_.Acknowledge(token));
  }
  return reply;
}

Result<Reply> Machine::Complete(Ticket ticket, const Command& command) {
  const v1::Claim& claim = command.complete().claim();
  if (!observers_.IsCurrent(claim)) return Refuse(Refusal::kStale);
  writer_.SetAuthor(claim.observer_id());
  Result<Reply> reply = Seal(ticket, {ticket}, Write(command));
  if (reply.ok() && reply->succeeded) observers_.Acknowledge(claim, {ticket, unix_ms_});
  return reply;
}

// It has no footprint, so it overtakes holds: a lock must not outlive its lease.
Result<Reply> Machine::EndLease(Ticket ticket, const internal::EndLease& command) {
  WATCHKV_RETURN_IF_ERROR(leases_.End(command));
  if (command.has_expired_grant()) writer_.SetAuthor(store::kExpiry);
  for (const std::string& key : leases_.KeysOf(command.id())) writer_.Delete(key);
  // A revoke's reply waits for sync watchers, as any write's does. The keeper's must not, or one
  // slow watcher would delay every other expiry.
  return Seal(ticket, {command.has_expired_grant() ? kNobody : ticket}, Done());
}

Result<Reply> Machine::ChangeAuth(const internal::AuthChange& change) {
  WATCHKV_RETURN_IF_ERROR(auth_.Change(change));
  // Such a session can no longer acknowledge, and its writers should not wait for its deadline.
  const auto forbidden = [this](std::uint64_t user, const match::Selection& selection) {
    return !Rights::OfId(*this, auth_.policy(), user).Observes(selection);
  };
  for (const std::uint64_t session : sessions_.FindAll(forbidden)) {
    Release(sessions_.End(session, "it no longer has permission"));
  }
  return Done();
}

Result<Reply> Machine::Seal(Ticket ticket, const Sessions::Origin& origin, Result<Reply> reply) {
  const std::span<const store::Change> changes = writer_.EndRevision();
  leases_.Track(changes);
  WATCHKV_RETURN_IF_ERROR(sessions_.HoldChanges(changes, origin, writer_.reader()));
  observers_.Mark(changes, {ticket, unix_ms_});
  return reply;
}

Result<Reply> Machine::Done(const absl::Status& status) {
  if (!status.ok()) return status;
  return Reply{.revision = writer_.reader().window().current};
}

}  // namespace watchkv::state
