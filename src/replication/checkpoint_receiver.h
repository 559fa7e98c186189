#pragma once

#include "replication/consensus.h"
#include "replication/dialer.h"
#include "replication/errands.h"

namespace watchkv::replication {

// Takes one checkpoint from a leader into a folder, a piece at a time. Nothing is put in place
// before all of it is durable and has been checked. Destroying it gives up. For its loop's thread.
class CheckpointReceiver final : net::LinkHandler {
 public:
  struct Steps {
    // On the pool: checks the folder, and makes it this member's.
    std::function<Result<Consensus::Stored>()> stage;
    // On the loop.
    absl::AnyInvocable<void(Consensus::Stored)> install;
    // On the loop, last. May destroy the receiver.
    absl::AnyInvocable<void(absl::Status)> end;
  };

  // `pool` must have just one thread.
  CheckpointReceiver(net::EventLoop& loop, WorkerPool& pool, std::unique_ptr<net::Link> link,
                     std::uint64_t cluster_id, disk::Path folder, Steps steps);
  ~CheckpointReceiver() override;

  // It no longer needs the leader.
  bool all_received() const { return all_received_; }

 private:
  class Files;

  void OnMessage(std::string_view message) override;
  void OnClosed(const absl::Status& why) override;
  void AwaitPiece();
  void Answer(const absl::Status& status);
  void End(const absl::Status& status);

  Errands errands_;
  std::unique_ptr<net::Link> link_;
  const std::uint64_t cluster_id_;
  std::shared_ptr<Files> files_;
  Steps steps_;
  bool all_received_ = false;
  net::Timer deadline_;
};

}  // namespace watchkv::replication
