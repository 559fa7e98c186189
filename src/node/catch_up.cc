#include "node/catch_up.h"

#include <fmt/core.h>

#include "base/log.h"

namespace watchkv::node {

using replication::MemberId;

std::string CatchUp::NameOf(MemberId id) const {
  return replication::Describe(replica_.consensus().membership(), id);
}

void CatchUp::Send(replication::PeerNetwork& network, MemberId to, replication::Term term) {
  LogInfo("sending a checkpoint to member " + NameOf(to));
  auto& sender = senders_[to] = std::make_unique<replication::CheckpointSender>(
      loop_, disk_, replica_.database().Share(), replica_.folder().outgoing_path(to),
      [this, to](const absl::Status& status) { EndSending(to, status); });
  sender->Start(network, to, term);
}

void CatchUp::EndSending(MemberId to, const absl::Status& status) {
  if (status.ok()) {
    LogInfo(fmt::format("member {} has the checkpoint", NameOf(to)));
  } else {
    LogWarning(fmt::format("the checkpoint for member {} was given up: {}", NameOf(to),
                           std::string(status.message())));
  }
  participant_.EndCheckpoint(to, status.ok() || senders_.at(to)->all_sent());
  senders_.erase(to);
}

void CatchUp::Receive(const replication::Hello& hello, std::unique_ptr<net::Link> link) {
  // The leader sees the link close, and tries again later.
  if (hello.term() < replica_.consensus().term() || participant_.failed() ||
      (receiver_ && receiver_->all_received())) {
    return;
  }
  receiver_.reset();
  receiving_from_ = hello.from();
  LogInfo("receiving a checkpoint from member " + NameOf(hello.from()));
  replication::CheckpointReceiver::Steps steps{
      .stage = [&replica = replica_] { return replica.Stage(); },
      .install =
          [this, from = hello.from(), term = hello.term()](replication::Consensus::Stored staged) {
            participant_.OfferCheckpoint(from, term, std::move(staged));
            wake_();
          },
      .end = [this](const absl::Status& status) { EndReceiving(status); }};
  receiver_ = std::make_unique<replication::CheckpointReceiver>(
      loop_, disk_, std::move(link), replica_.identity().cluster_id(),
      replica_.folder().incoming_path(), std::move(steps));
}

void CatchUp::EndReceiving(const absl::Status& status) {
  if (!status.ok()) LogWarning("the checkpoint was given up: " + std::string(status.message()));
  receiver_.reset();
}

void CatchUp::OnSilenced(MemberId peer) {
  const absl::Status why = absl::UnavailableError("contact was lost");
  const auto sender = senders_.find(peer);
  if (sender != senders_.end() && !sender->second->all_sent()) EndSending(peer, why);
  if (receiver_ && receiving_from_ == peer && !receiver_->all_received()) EndReceiving(why);
}

}  // namespace watchkv::node
