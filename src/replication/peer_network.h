#pragma once

#include <list>
#include <map>
#include <memory>

#include "replication/dialer.h"
#include "replication/followers.h"

namespace watchkv::replication {

// The links to and from the other members: it dials, checks who is calling, and notices silence.
// For its loop's thread only.
class PeerNetwork {
 public:
  class Host {
   public:
    virtual ~Host() = default;

    virtual void OnPeerMessage(MemberId from, PeerMessage& message) = 0;
    // Messages to or from that member may have been lost. With `silenced`, it is its link that
    // has closed, so nothing more will be heard for now.
    virtual void OnPeerLost(MemberId peer, bool silenced) = 0;
    // HasRoom may have come true.
    virtual void OnRoom() = 0;
    // The host answers the hello.
    virtual void OnCheckpointOffer(const Hello& hello, std::unique_ptr<net::Link> link) = 0;
    // This member has no place in the cluster, and should stop.
    virtual void OnExpelled(const absl::Status& remedy) = 0;
  };

  // What it needs to know of this member, kept up to date by the owner.
  struct View {
    const Membership* committed;
    // The newest in the log.
    const Membership* latest;
    MemberId leader = 0;
    bool ever_had_leader = false;
  };

  PeerNetwork(Dialer dialer, const internal::Identity& self, Timing timing,
              std::size_t max_message_bytes, Host& host, absl::AnyInvocable<View() const> view);
  ~PeerNetwork();

  void Accept(std::unique_ptr<net::Link> link);
  // Call it a few times for each heartbeat, and when the members have changed.
  void Tick(Milliseconds now);

  // False if there is no link to that member.
  bool Send(MemberId to, const PeerMessage& message);
  bool HasRoom(MemberId to) const;
  void Flush();
  // A link of its own to where that member was last reached. Null if it was not.
  std::unique_ptr<net::Link> CallForCheckpoint(MemberId to, Term term, net::LinkHandler& handler);

 private:
  class Outbound;
  class Inbound;

  Milliseconds patience() const;
  void UpdateAddresses();
  void Admit(Inbound& inbound, const Hello& hello);
  void Drop(Inbound& inbound);

  const Dialer dialer_;
  const internal::Identity& self_;
  const Timing timing_;
  const std::size_t max_message_bytes_;
  Host& host_;
  absl::AnyInvocable<View() const> view_;
  Milliseconds now_ = 0;
  std::map<MemberId, std::unique_ptr<Outbound>> outbound_;
  std::list<Inbound> inbound_;
  // A caller that is refused keeps calling, and is logged only now and then.
  Milliseconds next_refusal_log_ = 0;
  std::string buffer_;
};

}  // namespace watchkv::replication
