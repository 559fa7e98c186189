#pragma once

#include "disk/database.h"
#include "replication/errands.h"
#include "replication/peer_network.h"

namespace watchkv::replication {

// Streams a checkpoint of the store to one member, a piece at a time. Destroying it gives up.
// For its loop's thread only.
class CheckpointSender final : net::LinkHandler {
 public:
  // May destroy the sender.
  using OnEnd = absl::AnyInvocable<void(absl::Status)>;

  // The checkpoint is made in `folder`, on `pool`, which must have just one thread.
  CheckpointSender(net::EventLoop& loop, WorkerPool& pool, std::unique_ptr<disk::Database> database,
                   disk::Path folder, OnEnd on_end);
  ~CheckpointSender() override;

  void Start(PeerNetwork& network, MemberId to, Term term);
  // The member has it all, or soon will, and may fall silent while it puts it in place.
  bool all_sent() const { return stage_ == Stage::kAwaitingInstall; }

 private:
  enum class Stage { kOffered, kReading, kSending, kAwaitingInstall };
  class Files;

  void OnMessage(std::string_view message) override;
  void OnDrained() override;
  void OnClosed(const absl::Status& why) override { End(why); }
  void SendNext();
  void Allow(net::Clock::duration time);
  void End(const absl::Status& status);

  Errands errands_;
  std::shared_ptr<Files> files_;
  OnEnd on_end_;
  std::unique_ptr<net::Link> link_;
  Stage stage_ = Stage::kOffered;
  net::Timer deadline_;
};

}  // namespace watchkv::replication
