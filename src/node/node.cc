#include "node/node.h"

#include <absl/container/flat_hash_map.h>

#include "base/log.h"

namespace watchkv::node {
namespace {

using namespace std::chrono_literals;

// An entry takes bundles until it is this large.
constexpr std::size_t kEntryBytes = 4 << 20;
constexpr auto kIdleAfter = 1s;
constexpr auto kTrimInterval = 20ms;

}  // namespace

Node::Node(Replica& replica, OnCommit on_commit)
    : replica_(replica),
      on_commit_(std::move(on_commit)),
      thread_(StartThread("node", [this] { Run(); })) {}

Node::~Node() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void Node::Submit(Bundle bundle) {
  waiting_bytes_ += bundle.weight();
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(bundle));
  }
  wake_.notify_one();
}

void Node::Run() {
  net::Clock::time_point next_trim;
  while (auto bundles = TakeBundles()) {
    const bool busy = !bundles->empty();
    if (busy) Write(*std::move(bundles));
    if (const auto now = net::Clock::now(); !failed_ && now >= next_trim) {
      next_trim = now + kTrimInterval;
      if (const absl::Status trimmed = replica_.TrimLog(busy); !trimmed.ok()) Fail(trimmed);
    }
  }
}

std::optional<std::vector<Bundle>> Node::TakeBundles() {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, kIdleAfter, [this] { return stopping_ || !queue_.empty(); });
  if (stopping_ && queue_.empty()) return std::nullopt;
  std::vector<Bundle> bundles;
  for (std::size_t bytes = 0; bytes < kEntryBytes && !queue_.empty(); queue_.pop_front()) {
    bytes += queue_.front().commands.size();
    waiting_bytes_ -= queue_.front().weight();
    bundles.push_back(std::move(queue_.front()));
  }
  return bundles;
}

void Node::Write(std::vector<Bundle> bundles) {
  std::size_t bytes = 0;
  for (const Bundle& bundle : bundles) bytes += bundle.commands.size();
  std::string entry;
  entry.reserve(bytes);
  for (Bundle& bundle : bundles) entry += std::exchange(bundle.commands, {});

  Result<Replica::Applied> applied = failed_ ? failure_ : replica_.Write(std::move(entry));
  if (applied.ok()) {
    on_commit_(applied->changes);
  } else if (!failed_) {
    Fail(applied.status());
  }

  // Each loop is woken once, so that it answers all its callers in one turn.
  using Answers = std::vector<std::pair<OnOutcome, Result<state::Reply>>>;
  absl::flat_hash_map<net::EventLoop*, Answers> answers;
  std::size_t next = 0;
  for (Bundle& bundle : bundles) {
    Answers& for_loop = answers[bundle.loop];
    for (OnOutcome& callback : bundle.callbacks) {
      for_loop.emplace_back(std::move(callback),
                            applied.ok() ? std::move(applied->outcomes[next++]) : failure_);
    }
  }
  for (auto& [loop, for_loop] : answers) {
    loop->Post([for_loop = std::move(for_loop)]() mutable {
      for (auto& [callback, outcome] : for_loop) callback(std::move(outcome));
    });
  }
}

void Node::Fail(const absl::Status& cause) {
  // After a failed sync nobody knows what the disk holds, and a retry that works proves nothing.
  failure_ = absl::UnavailableError("watchkv: writes have stopped until a restart: " +
                                    std::string(cause.message()));
  failed_ = true;
  LogError(std::string(failure_.message()));
}

}  // namespace watchkv::node
