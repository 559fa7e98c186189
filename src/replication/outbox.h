#pragma once

#include "internal/peer.pb.h"
#include "replication/membership.h"

namespace watchkv::replication {

using PeerMessage = internal::PeerMessage;

// A member's way to the others: sockets, or a simulation. A message may be lost or overtaken, but
// never arrives twice.
class Outbox {
 public:
  virtual ~Outbox() = default;

  virtual void Send(MemberId to, const PeerMessage& message) = 0;
  // Whether bulk is worth sending now: the link is up, and little is queued on it.
  virtual bool HasRoom(MemberId to) const = 0;
  // The thread is about to be busy, so what was sent should leave now.
  virtual void Flush() = 0;
  // Begins to send a copy of the store. Consensus::EndCheckpoint must follow, from a later turn.
  virtual void SendCheckpoint(MemberId to, Term term) = 0;
};

}  // namespace watchkv::replication
