#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "net/event_loop.h"
#include "node/replica.h"

namespace watchkv::node {

using OnOutcome = absl::AnyInvocable<void(Result<state::Reply>)>;

// The time that entries are stamped with. It only ever tells how old something is.
inline std::int64_t UnixMilliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

// The writes that one network thread gathered in one turn.
struct Bundle {
  // What it counts for against the limit on waiting writes.
  std::size_t weight() const {
    constexpr std::size_t kBytesPerCall = 512;
    return commands.size() + callbacks.size() * kBytesPerCall;
  }

  std::string commands;
  // One for each command, run on `loop`.
  std::vector<OnOutcome> callbacks;
  net::EventLoop* loop = nullptr;
};

// The thread that writes. Whatever arrives during one sync goes into the next as a single entry.
// Safe to share between threads.
//
// A write is answered only after it is visible, so on a lone member every read of the store is
// linearizable as it stands.
class Node {
 public:
  static constexpr std::size_t kMaxWaitingBytes = 256 << 20;

  // Runs on the node's thread after each commit, before its writers are answered.
  using OnCommit = absl::AnyInvocable<void(const std::shared_ptr<const store::ChangeBatch>&,
                                           std::vector<state::Notice>)>;

  Node(Replica& replica, OnCommit on_commit);
  // Finishes the writes that it has been given.
  ~Node();

  void Submit(Bundle bundle);
  std::size_t waiting_bytes() const { return waiting_bytes_; }
  bool overloaded() const { return waiting_bytes_ > kMaxWaitingBytes; }
  void CountRefusal() { ++replica_.stats().failed; }
  // The disk has failed, and every write is refused.
  bool failed() const { return failed_; }

 private:
  struct Caller {
    OnOutcome callback;
    net::EventLoop* loop;
  };

  void Run();
  // Waits up to `patience` for work, and takes about one entry's worth. Nothing means stop.
  std::optional<std::vector<Bundle>> TakeBundles(net::Clock::duration patience);
  void Write(std::vector<Bundle> bundles);
  void AnswerAhead(std::vector<Bundle>& bundles, std::string& entry);
  void Answer(std::vector<state::Answer> answers);
  void Fail(const absl::Status& cause);

  Replica& replica_;
  OnCommit on_commit_;
  // Those whose commands are in the log, and not yet answered.
  absl::flat_hash_map<state::Ticket, Caller> callers_;
  absl::Status failure_;
  std::atomic<bool> failed_ = false;
  std::atomic<std::size_t> waiting_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Bundle> queue_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace watchkv::node
