#pragma once

#include "state/alarms.h"
#include "state/auth.h"
#include "state/leases.h"
#include "state/observers.h"
#include "state/sessions.h"
#include "state/token_lives.h"
#include "state/waiters.h"
#include "state/writing.h"

namespace watchkv::state {

// Begins a Raft entry.
void AppendEntryTime(std::string& entry, std::int64_t unix_ms);
// Adds a command to one. `request` is the encoded message that `kind` calls for, and `trailer` the
// command's other fields, encoded.
void AppendCommand(std::string& entry, internal::Command::KindCase kind, std::string_view request,
                   std::string_view trailer = {});
// The trailer of a command that a user asked for. `hold` is the token of an observer's own write.
std::string CommandTrailer(std::uint64_t user, std::string_view hold);

// Whether anybody on this member waits for a command's reply. If not, none is made.
using Awaited = absl::FunctionRef<bool(Ticket)>;

// Applies Raft entries to the store. The same entries always give the same state and the same
// effects: nothing here may look at a clock or a socket.
class Machine {
 public:
  // The most observers' own writes that may follow from one write, each caused by the last.
  static constexpr std::uint32_t kMaxChain = 16;

  // Its own rows go into `batch`, which must be written with each commit of `writer`.
  Machine(store::Writer& writer, disk::Batch& batch)
      : writer_(writer),
        sessions_(batch, effects_.notices),
        waiters_(batch),
        observers_(batch, effects_.notices),
        leases_(batch, effects_.notices),
        alarms_(batch),
        auth_(batch),
        token_lives_(batch) {}

  absl::Status Load(const disk::Database& database);
  // The notices that would have led to the state of now.
  std::vector<Notice> Announce();

  // An empty entry is the one that each new leader begins with.
  // A failure means that the disk failed halfway: nothing more may be applied or committed.
  Result<Effects> Apply(std::uint64_t index, std::string_view entry, Awaited awaited);

  // The replies that the acknowledgements at the start of these commands will release. They need
  // not wait for a sync: those writes are on disk and have been handled, whatever becomes of these.
  std::vector<Answer> TakeRepliesAheadOf(std::string_view commands);

  bool has_waiting_writes() const { return !waiters_.empty(); }

  // Each says which of its methods other threads may call.
  const Leases& leases() const { return leases_; }
  std::uint64_t dirty_key_bytes() const { return observers_.bytes(); }
  const Alarms& alarms() const { return alarms_; }
  const Auth& auth() const { return auth_; }
  const TokenLives& token_lives() const { return token_lives_; }
  const Sessions& sessions() const { return sessions_; }
  const Waiters& waiters() const { return waiters_; }
  const Observers& observers() const { return observers_; }

 private:
  // Answers the command, now or later. `waited` is its row, if it has been waiting.
  absl::Status Process(Ticket ticket, std::string_view encoded, const internal::Waiter* waited);
  // By the policy at this point of the log, whatever it was when the command was proposed.
  absl::Status Authorize(const internal::Command& command) const;
  // The row under which the command must wait, if it must.
  Result<std::optional<internal::Waiter>> PlanWait(Ticket ticket, const internal::Command& command,
                                                   const internal::Waiter* waited);
  Result<std::vector<KeyRange>> FootprintOf(const internal::Command& command);

  // Null unless the command is a sync observer's own write, or a worker's.
  static std::optional<HoldToken> TokenOf(const internal::Command& command);
  Result<Reply> Run(Ticket ticket, const internal::Command& command);
  Result<Reply> Write(const internal::Command& command);
  Result<Reply> WriteAsObserver(Ticket ticket, const HoldToken& token,
                                const internal::Command& command);
  Result<Reply> Acknowledge(Ticket ticket, const internal::Command& command);
  Result<Reply> Complete(Ticket ticket, const internal::Command& command);
  Result<Reply> EndLease(Ticket ticket, const internal::EndLease& command);
  Result<Reply> ChangeAuth(const internal::AuthChange& change);
  // Ends the revision, and shows it to the leases, the sessions and the observers.
  Result<Reply> Seal(Ticket ticket, const Sessions::Origin& origin, Result<Reply> reply);
  void Release(const Sessions::Released& released);
  void ReleaseReplies(std::span<const Ticket> writers);
  Result<Reply> Done(const absl::Status& status = absl::OkStatus());

  store::Writer& writer_;
  Effects effects_;
  Sessions sessions_;
  Waiters waiters_;
  Observers observers_;
  Leases leases_;
  Alarms alarms_;
  Auth auth_;
  TokenLives token_lives_;
  Writing writing_{writer_, leases_};
  // Not part of the state: after a restart, nobody is waiting for them.
  absl::flat_hash_map<Ticket, Reply> held_replies_;
  std::int64_t unix_ms_ = 0;
};

}  // namespace watchkv::state
