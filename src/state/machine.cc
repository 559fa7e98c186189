// When each command runs, and when it is answered. What it does is in machine_commands.cc.
#include "state/machine.h"

#include <array>

#include "base/wire.h"
#include "state/reply_size.h"
#include "state/rights.h"
#include "state/transaction.h"

namespace watchkv::state {

using internal::Command;

namespace {

bool IsRefusal(const absl::Status& status) { return RefusalOf(status).has_value(); }

bool SameFootprint(const internal::Waiter& a, const internal::Waiter& b) {
  return std::ranges::equal(a.footprint(), b.footprint(), [](const auto& x, const auto& y) {
    return x.begin() == y.begin() && x.end() == y.end();
  });
}

}  // namespace

void AppendEntryTime(std::string& entry, std::int64_t unix_ms) {
  wire::AppendVarint(entry, unix_ms);
}

void AppendCommand(std::string& entry, Command::KindCase kind, std::string_view request,
                   std::string_view trailer) {
  wire::AppendVarint(entry, wire::FieldSize(request.size(), kind) + trailer.size());
  wire::AppendBytes(entry, kind, request);
  entry.append(trailer);
}

std::string CommandTrailer(std::uint64_t user, std::string_view hold) {
  std::string trailer;
  wire::AppendVarint(trailer, wire::NumberTag(Command::kUserFieldNumber));
  wire::AppendVarint(trailer, user);
  if (!hold.empty()) wire::AppendBytes(trailer, Command::kHoldFieldNumber, hold);
  return trailer;
}

absl::Status Machine::Load(const disk::Database& database) {
  WATCHKV_RETURN_IF_ERROR(sessions_.Load(database));
  WATCHKV_RETURN_IF_ERROR(waiters_.Load(database));
  WATCHKV_RETURN_IF_ERROR(leases_.Load(database, writer_.reader()));
  WATCHKV_RETURN_IF_ERROR(alarms_.Load(database));
  WATCHKV_RETURN_IF_ERROR(auth_.Load(database));
  WATCHKV_RETURN_IF_ERROR(token_lives_.Load(database));
  return observers_.Load(database);
}

std::vector<Notice> Machine::Announce() {
  sessions_.Announce();
  observers_.Announce();
  leases_.Announce();
  return std::exchange(effects_.notices, {});
}

Result<Effects> Machine::Apply(std::uint64_t index, std::string_view entry, Awaited awaited) {
  writing_.entry_reply_bytes = 0;
  if (entry.empty()) leases_.BeginTerm();
  unix_ms_ = static_cast<std::int64_t>(wire::TakeVarint(entry).value_or(0));
  for (Ticket ticket = FirstTicketOf(index); const auto size = wire::TakeVarint(entry); ++ticket) {
    if (*size > entry.size())
      return absl::DataLossError("the log holds a command that is cut short");
    writing_.replying = awaited(ticket);
    WATCHKV_RETURN_IF_ERROR(Process(ticket, entry.substr(0, *size), nullptr));
    entry = entry.substr(*size);
    while (const auto waiter = waiters_.TakeReady()) {
      writing_.replying = awaited(waiter->ticket());
      WATCHKV_RETURN_IF_ERROR(Process(waiter->ticket(), waiter->command(), &*waiter));
    }
  }
  return std::exchange(effects_, {});
}

std::vector<Answer> Machine::TakeRepliesAheadOf(std::string_view commands) {
  while (const auto size = held_replies_.empty() ? std::nullopt : wire::TakeVarint(commands)) {
    // Any other command might be an observer's own write, which the first writer must wait for.
    if (commands.front() != wire::BytesTag(Command::kAcknowledge)) break;
    Command command;
    if (!wire::Parse(commands.substr(0, *size), command) || command.acknowledge().has_txn()) break;
    if (!Authorize(command).ok()) break;
    commands = commands.substr(*size);
    ReleaseReplies(sessions_.WritersFreedBy(
        HoldToken::Parse(command.acknowledge().hold()).value_or(HoldToken())));
  }
  return std::exchange(effects_.answers, {});
}

absl::Status Machine::Process(Ticket ticket, std::string_view encoded,
                              const internal::Waiter* waited) {
  // Most commands are parsed with no allocation but their strings'.
  alignas(std::max_align_t) std::array<char, 2048> first_block;
  google::protobuf::Arena arena(first_block.data(), first_block.size());
  Command& command = *google::protobuf::Arena::CreateMessage<Command>(&arena);
  // Refusing, rather than failing, keeps one odd request from stopping every later start.
  if (!wire::Parse(encoded, command)) {
    effects_.answers.push_back({ticket, Invalid("the request is nested too deep")});
    return absl::OkStatus();
  }
  const std::size_t stated_limit = std::size_t{command.reply_limit_mib()} << 20;
  writing_.reply_limit = stated_limit != 0 ? stated_limit : kMaxWriteReplyBytes;
  absl::Status allowed = Authorize(command);
  if (allowed.ok() && !waited) allowed = alarms_.Check(command.heeded_alarms());
  auto wait = allowed.ok() ? PlanWait(ticket, command, waited) : allowed;
  if (wait.ok() && *wait && !waited && !waiters_.HasRoomFor(**wait))
    wait = Refuse(Refusal::kTooManyWaiters);
  if (wait.ok() && *wait) {
    internal::Waiter& row = **wait;
    if (waited && !SameFootprint(row, *waited)) waiters_.WakeFor(ticket);
    row.set_command(encoded.data(), encoded.size());
    waiters_.Add(std::move(row));
    return absl::OkStatus();
  }
  if (waited) waiters_.WakeFor(ticket);

  Result<Reply> outcome = wait.ok() ? Run(ticket, command) : wait.status();
  if (!outcome.ok() && !IsRefusal(outcome.status())) return outcome.status();
  if (!writing_.replying) return absl::OkStatus();
  if (outcome.ok() && sessions_.HoldsReplyOf(ticket)) {
    held_replies_.emplace(ticket, *std::move(outcome));
  } else {
    effects_.answers.push_back({ticket, std::move(outcome)});
  }
  return absl::OkStatus();
}

absl::Status Machine::Authorize(const Command& command) const {
  const Policy& policy = auth_.policy();
  if (!policy.settings.enabled() || !command.has_user()) return absl::OkStatus();
  const Rights rights = Rights::OfId(*this, policy, command.user());
  if (command.password_revision() != 0 && rights.user() &&
      rights.user()->row.password_revision() != command.password_revision()) {
    return Refuse(Refusal::kInvalidToken);
  }
  return rights.Allows(command) ? absl::OkStatus() : rights.refusal();
}

Result<std::optional<internal::Waiter>> Machine::PlanWait(Ticket ticket, const Command& command,
                                                          const internal::Waiter* waited) {
  // An observer's own write must not wait: it could be waiting for that very observer.
  const std::optional<HoldToken> token = TokenOf(command);
  if ((token && !token->for_worker()) || command.has_acknowledge()) return std::nullopt;
  if (!sessions_.holding() && waiters_.empty()) return std::nullopt;
  WATCHKV_ASSIGN_OR_RETURN(std::vector<KeyRange> footprint, FootprintOf(command));
  footprint = MergeRanges(std::move(footprint));
  const std::optional<std::string> held = sessions_.FirstHeldIn(footprint);
  // One that was at the head of its queue need not search the queue again while a key is held.
  const std::optional<Ticket> earlier = held && waited && waited->has_held_key()
                                            ? std::nullopt
                                            : waiters_.LastOverlapping(footprint, ticket);
  if (!held && !earlier) {
    WATCHKV_RETURN_IF_ERROR(sessions_.CheckRoomFor(footprint));
    return std::nullopt;
  }
  internal::Waiter row;
  row.set_ticket(ticket);
  earlier ? row.set_earlier_ticket(*earlier) : row.set_held_key(*held);
  for (KeyRange& range : footprint) {
    v1::Selector::Range& stored = *row.add_footprint();
    stored.set_begin(std::move(range.begin));
    stored.set_end(std::move(range.end));
  }
  return row;
}

Result<std::vector<KeyRange>> Machine::FootprintOf(const Command& command) {
  if (command.has_put()) return std::vector{KeyRange::Single(command.put().key())};
  if (command.has_delete_range()) return std::vector{RangeOf(command.delete_range())};
  if (command.has_txn()) return Footprint(writing_, command.txn());
  if (command.has_acknowledge()) return Footprint(writing_, command.acknowledge().txn());
  if (command.has_complete() && observers_.IsCurrent(command.complete().claim())) {
    return Footprint(writing_, command.complete().txn());
  }
  return std::vector<KeyRange>();
}

void Machine::Release(const Sessions::Released& released) {
  for (const std::string& key : released.keys) waiters_.WakeFor(key);
  ReleaseReplies(released.writers);
}

void Machine::ReleaseReplies(std::span<const Ticket> writers) {
  for (const Ticket writer : writers) {
    if (auto held = held_replies_.extract(writer)) {
      effects_.answers.push_back({writer, std::move(held.mapped())});
    }
  }
}

}  // namespace watchkv::state
