#include "node/node.h"

#include "base/log.h"

namespace watchkv::node {
namespace {

using namespace std::chrono_literals;

// An entry takes bundles until it is this large.
constexpr std::size_t kEntryBytes = 4 << 20;
constexpr auto kIdleAfter = 1s;
constexpr auto kLinger = 250us;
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
  replica_.stats().pending += bundle.callbacks.size();
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(bundle));
  }
  wake_.notify_one();
}

void Node::Run() {
  net::Clock::time_point next_trim;
  while (auto bundles = TakeBundles(kIdleAfter)) {
    const bool busy = !bundles->empty();
    if (busy) Write(*std::move(bundles));
    if (const auto now = net::Clock::now(); !failed_ && now >= next_trim) {
      next_trim = now + kTrimInterval;
      if (const absl::Status trimmed = replica_.TrimLog(busy); !trimmed.ok()) Fail(trimmed);
    }
  }
}

std::optional<std::vector<Bundle>> Node::TakeBundles(net::Clock::duration patience) {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, patience, [this] { return stopping_ || !queue_.empty(); });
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
  std::string entry;
  state::AppendEntryTime(entry, UnixMilliseconds());
  std::size_t bytes = entry.size();
  for (const Bundle& bundle : bundles) bytes += bundle.commands.size();
  entry.reserve(bytes);
  for (Bundle& bundle : bundles) entry += std::exchange(bundle.commands, {});

  if (!failed_) AnswerAhead(bundles, entry);
  Result<Replica::Applied> applied = failed_ ? failure_ : replica_.Write(std::move(entry));
  // After a failure, tickets need only differ: the first entry had no commands.
  state::Ticket ticket = applied.ok() ? applied->first_ticket : 0;
  for (Bundle& bundle : bundles) {
    for (OnOutcome& callback : bundle.callbacks) {
      callers_.emplace(ticket++, Caller{std::move(callback), bundle.loop});
    }
  }
  if (!applied.ok()) return Fail(applied.status());
  on_commit_(applied->changes, std::move(applied->effects.notices));
  Answer(std::move(applied->effects.answers));
}

void Node::AnswerAhead(std::vector<Bundle>& bundles, std::string& entry) {
  std::vector<state::Answer> answers = replica_.TakeRepliesAheadOf(entry);
  if (answers.empty()) return;
  const bool only_those = bundles.size() == 1 && bundles.front().callbacks.size() == answers.size();
  Answer(std::move(answers));
  if (!only_those || replica_.has_waiting_writes()) return;
  // No writer waits for this sync now. One that was just answered may be about to write again,
  // and should share it rather than queue behind it.
  for (Bundle& bundle : TakeBundles(kLinger).value_or(std::vector<Bundle>())) {
    entry += std::exchange(bundle.commands, {});
    bundles.push_back(std::move(bundle));
  }
}

void Node::Answer(std::vector<state::Answer> answers) {
  // Each loop is woken once, so that it answers all its callers in one turn.
  using Outcomes = std::vector<std::pair<OnOutcome, Result<state::Reply>>>;
  absl::flat_hash_map<net::EventLoop*, Outcomes> by_loop;
  for (state::Answer& answer : answers) {
    // A write that has waited since before a restart has no caller.
    auto caller = callers_.extract(answer.ticket);
    if (!caller) continue;
    Outcomes& outcomes = by_loop[caller.mapped().loop];
    if (outcomes.empty()) outcomes.reserve(answers.size());
    outcomes.emplace_back(std::move(caller.mapped().callback), std::move(answer.outcome));
  }
  for (auto& [loop, outcomes] : by_loop) {
    replica_.stats().pending -= outcomes.size();
    loop->Post([outcomes = std::move(outcomes)]() mutable {
      for (auto& [callback, outcome] : outcomes) callback(std::move(outcome));
    });
  }
}

void Node::Fail(const absl::Status& cause) {
  // After a failed sync nobody knows what the disk holds, and a retry that works proves nothing.
  if (!failed_.exchange(true)) {
    failure_ = absl::UnavailableError("watchkv: writes have stopped until a restart: " +
                                      std::string(cause.message()));
    LogError(std::string(failure_.message()));
  }
  std::vector<state::Answer> answers;
  for (const auto& [ticket, caller] : callers_) answers.push_back({ticket, failure_});
  replica_.stats().failed += answers.size();
  Answer(std::move(answers));
}

}  // namespace watchkv::node
