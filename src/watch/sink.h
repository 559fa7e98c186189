#pragma once

#include <span>

#include "base/status.h"
#include "watch/watcher.h"

namespace watchkv::watch {

enum class Mark {
  kProgress,
  // A latest-only batch is complete.
  kBatchEnd,
  // The watcher is attached, and any snapshot is through.
  kSynced,
  // The snapshot starts over.
  kReset,
};

// Puts a stream's messages into the words of one API. In each call, `watcher.next` is already
// where the watcher goes on after that message.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual bool writable() const = 0;

  // With `more`, the stream's next message is the rest of the last change's revision.
  virtual void SendChanges(const Watcher& watcher, std::span<const Change* const> changes,
                           bool more) = 0;
  virtual void SendMark(const Watcher& watcher, Mark mark) = 0;
  // The watcher cannot go on, and is about to be removed. kCompacted is the usual cause.
  virtual void SendFailure(const Watcher& watcher, const absl::Status& cause) = 0;

  // Only for a watcher that asked for a snapshot.
  virtual void SendSnapshot(const Watcher&, std::span<const store::Record>) {}
  // Only after Stream::RequestProgress.
  virtual void SendStreamProgress(Revision) {}
  // The stream is between messages and has room: a good moment to add or cancel watchers.
  virtual void OnReady() {}
};

}  // namespace watchkv::watch
