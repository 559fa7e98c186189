#pragma once

#include <absl/container/btree_map.h>

#include <atomic>
#include <list>
#include <memory>
#include <optional>

#include "watch/backlog_read.h"
#include "watch/hub.h"
#include "watch/sink.h"

namespace watchkv::watch {

// The watchers of one call. Those that are behind take turns, one message each, whenever the
// sink has room, so a client that stops reading costs a cursor for each and nothing more.
// For the hub's thread only.
class Stream {
 public:
  Stream(Hub& hub, Sink& sink, net::Clock::duration progress_interval);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // The id must be free. The watcher may fail, or be sent something, before this returns.
  void Add(std::unique_ptr<Watcher> watcher);
  // False if there is no such watcher. Nothing more is sent for it.
  bool Cancel(std::int64_t id);
  bool Has(std::int64_t id) const { return watchers_.contains(id); }
  std::size_t size() const { return watchers_.size(); }
  const auto& watchers() const { return watchers_; }
  const Sink& sink() const { return sink_; }

  // Has the sink told once every watcher has everything up to the store's revision of now.
  void RequestProgress();

  // Sends what is owed, for as long as the sink has room. Call it when the sink has room again.
  void Pump();

 private:
  friend class CensusTaker;
  friend class Hub;

  // A read on its way through the worker pool.
  struct PendingRead {
    // Null once nobody is waiting for it.
    std::atomic<Stream*> stream;
    BacklogRead read;
  };

  // For the hub, which pumps afterwards.
  void DeliverLive(Watcher& watcher, std::span<const Change* const> changes, std::size_t bytes);
  void FallBehind(Watcher& watcher, ChangeId next);
  // Commits up to `last` will not be matched.
  void FallBehindAll(Revision last);
  void MarkAll();

  bool CanSend() const { return !mid_revision_ && sink_.writable(); }
  // Whether there may be changes that the watcher can no longer get by being live.
  bool HasMissed(const Watcher& watcher, const store::Reader& reader) const;
  void GoLive(Watcher& watcher);
  void Gather(Watcher& watcher);
  void StartOver(Watcher& watcher);
  void Enqueue(Watcher& watcher);
  void Remove(Watcher& watcher);
  void CatchUp(std::size_t& work);
  void StartRead(const Watcher& watcher);
  void FinishRead(const BacklogRead& read);
  void SendSnapshot(Watcher& watcher, const BacklogRead& read);
  void SendChunk(Watcher& watcher, const Chunk& chunk);
  void EndTurn(Watcher& watcher);
  void OnProgressInterval();
  void SendMarks();
  void AnswerProgressRequest();

  Hub& hub_;
  Sink& sink_;
  absl::btree_map<std::int64_t, std::unique_ptr<Watcher>> watchers_;
  // The front one has the turn.
  std::list<Watcher*> behind_;
  std::shared_ptr<PendingRead> pending_read_;
  net::Clock::time_point last_read_;
  // The front watcher's last message was cut within a revision. Nothing may come in between:
  // etcd's Go client would drop it, or the fragments.
  bool mid_revision_ = false;
  bool pumping_ = false;
  net::Timer next_pump_;

  const net::Clock::duration progress_interval_;
  net::Timer progress_timer_;
  // The id from which a round of progress marks goes on, and whether it includes busy watchers.
  std::optional<std::int64_t> marking_from_;
  bool marking_all_ = false;
  // The least revision that answers the open progress request.
  std::optional<Revision> progress_wanted_;
  // Where watchers start that were added ahead of the store, by id.
  absl::btree_map<std::int64_t, Revision> future_starts_;
};

}  // namespace watchkv::watch
