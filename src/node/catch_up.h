#pragma once

#include "node/participant.h"
#include "replication/checkpoint_receiver.h"
#include "replication/checkpoint_sender.h"

namespace watchkv::node {

// The checkpoints on their way from and to this member: one to each other member at most, and one
// coming in. For the node's thread only.
class CatchUp {
 public:
  // `wake` asks for a turn of the participant.
  CatchUp(net::EventLoop& loop, Replica& replica, Participant& participant, Task wake)
      : loop_(loop), replica_(replica), participant_(participant), wake_(std::move(wake)) {}

  void Send(replication::PeerNetwork& network, replication::MemberId to, replication::Term term);
  void Receive(const replication::Hello& hello, std::unique_ptr<net::Link> link);
  // Gives up what cannot finish without that member.
  void OnSilenced(replication::MemberId peer);

 private:
  std::string NameOf(replication::MemberId id) const;
  void EndSending(replication::MemberId to, const absl::Status& status);
  void EndReceiving(const absl::Status& status);

  net::EventLoop& loop_;
  Replica& replica_;
  Participant& participant_;
  Task wake_;
  WorkerPool disk_{"checkpoint", 1};
  std::map<replication::MemberId, std::unique_ptr<replication::CheckpointSender>> senders_;
  std::unique_ptr<replication::CheckpointReceiver> receiver_;
  replication::MemberId receiving_from_ = 0;
};

}  // namespace watchkv::node
