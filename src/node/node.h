#pragma once

#include <atomic>

#include "base/memory.h"
#include "node/catch_up.h"
#include "node/pace.h"
#include "node/participant.h"
#include "replication/peer_network.h"

namespace watchkv::node {

// The time that entries are stamped with. It only ever tells how old something is.
inline std::int64_t UnixMilliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

// The thread that writes: it gives a Participant a clock and the peers' sockets. Whatever arrives
// during one sync goes into the next as a single entry. Safe to share between threads.
class Node final : replication::Outbox, replication::PeerNetwork::Host {
 public:
  // Called on the node's thread, like the rest of Listener.
  class Owner : public Listener {
   public:
    // A message that is neither Raft's nor the participant's.
    virtual void OnMessage(replication::MemberId from, replication::PeerMessage message) = 0;
    // Messages to or from that member may have been lost.
    virtual void OnPeerLost(replication::MemberId peer) = 0;
    // The server should stop, and say this.
    virtual void OnExpelled(const absl::Status& remedy) = 0;
  };

  struct Options {
    // As for Participant.
    replication::Member self;
    // On the node's loop.
    std::vector<net::LinkListener*> listeners;
    net::TlsContext* tls = nullptr;
    std::size_t max_request_bytes = 0;
  };

  Node(net::EventLoop& loop, Replica& replica, Owner& owner, Options options);
  ~Node() override { Stop(); }

  // A lone member leads by the time this returns.
  void Start();
  // Finishes the writes that need no other member.
  void Stop();
  // If this member leads, returns once another does, or that has failed.
  void HandOver();

  // For these, callbacks that name no loop run on the node's thread.
  void Submit(Bundle bundle);
  void AwaitFresh(OnFresh done);
  void Change(MemberChange change, OnChanged done);
  // For that member's Owner. A failure shows as OnPeerLost.
  void Tell(replication::MemberId to, replication::PeerMessage message);

  // Every read of the store is linearizable as it stands: a write is answered only after it is
  // visible, and there is no other member to have seen more.
  bool alone() const { return participant_.alone(); }
  Standing standing() const;
  // Rises several times for each heartbeat, if there is a peer port, unless the thread is stuck.
  std::uint64_t turns() const { return turns_; }
  // A stalled member counts as cut off. Returns whether that is a change.
  bool SetStalled(bool stalled) { return stalled_.exchange(stalled) != stalled; }
  replication::MemberId id() const { return replica_.identity().member_id(); }
  const replication::Timing& timing() const { return timing_; }
  bool has_peer_port() const { return !options_.listeners.empty(); }

  // Hardly any writes are pending, and they are likely to be answered within Pace::kQuickCommit.
  bool answer_is_imminent() const {
    return replica_.stats().pending <= Pace::kFewWrites && pace_.commits_are_quick();
  }
  std::size_t waiting_bytes() const { return replica_.stats().waiting_bytes; }
  bool overloaded() const { return waiting_bytes() > max_waiting_bytes_; }
  void CountRefusal() { ++replica_.stats().failed; }
  // The disk has failed, and every write is refused.
  bool failed() const { return participant_.failed(); }

 private:
  void Send(replication::MemberId to, const replication::PeerMessage& message) override;
  bool HasRoom(replication::MemberId to) const override { return network_.HasRoom(to); }
  void Flush() override { network_.Flush(); }
  void SendCheckpoint(replication::MemberId to, replication::Term term) override;

  void OnPeerMessage(replication::MemberId from, replication::PeerMessage& message) override;
  void OnPeerLost(replication::MemberId peer, bool silenced) override;
  void OnRoom() override { TurnSoon(); }
  void OnCheckpointOffer(const replication::Hello& hello, std::unique_ptr<net::Link> link) override;
  void OnExpelled(const absl::Status& remedy) override { owner_.OnExpelled(remedy); }

  void Tick();
  void AdvanceClock();
  // After the tasks in hand, and after the sockets have been read, respectively.
  void TurnNow();
  void TurnSoon();
  void Turn();

  net::EventLoop& loop_;
  Replica& replica_;
  Owner& owner_;
  const Options options_;
  const replication::Timing timing_;
  const std::size_t max_waiting_bytes_ = std::min<std::size_t>(256 << 20, MemoryLimitBytes() / 16);

  std::atomic<std::uint64_t> turns_ = 0;
  std::atomic<bool> stalled_ = false;

  Participant participant_;
  replication::PeerNetwork network_;
  CatchUp catch_up_;
  net::Clock::time_point clock_read_at_ = net::Clock::now();
  net::Timer tick_{loop_};
  net::Timer linger_{loop_};
  Pace pace_;
  bool turn_now_ = false;
  bool turn_soon_ = false;
  std::jthread thread_;
};

}  // namespace watchkv::node
