#include "observe/work_queue.h"

#include <fmt/core.h>

#include "base/random_id.h"
#include "node/node.h"

namespace watchkv::observe {
namespace {

using namespace std::chrono_literals;
using net::Clock;

constexpr std::size_t kFailingKeysShown = 10;

// A failed comparison is ordinary contention, and is soon worth another try.
Clock::duration BackOff(std::uint32_t attempts, bool conflict) {
  const Clock::duration first = conflict ? 1ms : 100ms;
  const Clock::duration longest = conflict ? 1s : 30s;
  return std::min(first * (1 << std::min(attempts - 1, 10U)), longest);
}

}  // namespace

// Serials start at random, so that a claim from before a restart is not taken for a new one.
WorkQueue::WorkQueue(net::EventLoop& loop, internal::Observer observer)
    : loop_(loop), observer_(std::move(observer)), next_rest_end_(loop), next_serial_(RandomId()) {}

void WorkQueue::DismissAll(const absl::Status& why) {
  for (Worker& worker : workers_) worker.link.dismiss(why);
}

void WorkQueue::Mark(std::string key, const state::Dirtiness& dirtiness) {
  const auto found = items_.find(key);
  if (found != items_.end() && found->second->dirtiness.generation == dirtiness.generation) {
    found->second->dirtiness = dirtiness;
    // The new value may be the one that works.
    if (found->second->home == &resting_) Move(found->second, ready_);
    return;
  }
  Clean(key);
  const auto item = ready_.insert(ready_.end(), {std::move(key), dirtiness, &ready_});
  items_.emplace(item->key, item);
  ++ages_[dirtiness.since_unix_ms];
}

void WorkQueue::Clean(std::string_view key) {
  const auto found = items_.extract(key);
  if (!found) return;
  const Items::iterator item = found.mapped();
  Items gone;
  Move(item, gone);
  failing_.erase(item->key);
  const auto age = ages_.find(item->dirtiness.since_unix_ms);
  if (--age->second == 0) ages_.erase(age);
}

void WorkQueue::Move(Items::iterator item, Items& to) {
  if (item->home == &resting_) rest_ends_.erase({item->due, item->key});
  to.splice(to.end(), *std::exchange(item->home, &to), item);
  item->serial = 0;
}

void WorkQueue::Join(WorkerLink link) {
  workers_.emplace_front(loop_, std::move(link)).link.assign({});
  Assign();
}

void WorkQueue::Leave(std::uint64_t id) {
  const auto worker =
      std::ranges::find(workers_, id, [](const Worker& one) { return one.link.id; });
  if (worker == workers_.end()) return;
  while (!worker->claims.empty()) Move(worker->claims.begin(), ready_);
  workers_.erase(worker);
  Assign();
}

std::optional<WorkQueue::Items::iterator> WorkQueue::Find(const v1::Claim& claim) {
  const auto found = items_.find(claim.key());
  if (found == items_.end() || claim.serial() == 0 || found->second->serial != claim.serial())
    return std::nullopt;
  return found->second;
}

void WorkQueue::BeginCommit(const v1::Claim& claim) {
  const auto item = Find(claim);
  if (!item || (*item)->alone) return;
  Move(*item, committing_);
  (*item)->serial = claim.serial();
}

void WorkQueue::Retry(const v1::Claim& claim, const std::string& error) {
  const auto item = Find(claim);
  if (!item) return;
  Rest(*item, error);
  // It failed on a value that is gone.
  if ((*item)->dirtiness.revision > claim.revision()) Move(*item, ready_);
  Assign();
}

void WorkQueue::Rest(Items::iterator item, const std::string& error) {
  Move(item, resting_);
  item->due = Clock::now() + BackOff(++item->attempts, error.empty());
  rest_ends_.emplace(item->due, item->key);
  if (!error.empty()) {
    auto& failure = failing_[item->key];
    failure.set_failures(failure.failures() + 1);
    failure.set_last_error(error);
  }
  WakeRested();
}

void WorkQueue::WakeRested() {
  const Clock::time_point now = Clock::now();
  while (!rest_ends_.empty() && rest_ends_.begin()->first <= now) {
    Move(items_.at(rest_ends_.begin()->second), ready_);
  }
  if (rest_ends_.empty()) return;
  next_rest_end_.Start(rest_ends_.begin()->first - now, [this] {
    WakeRested();
    Assign();
  });
}

void WorkQueue::Assign() {
  if (ready_.empty()) return;
  // Equal shares, so that the first to ask does not take a whole batch while others idle.
  std::size_t hungry =
      std::ranges::count_if(workers_, [](const Worker& one) { return one.room() > 0; });
  std::list<Worker> served;
  for (auto next = workers_.begin(); next != workers_.end() && !ready_.empty();) {
    const auto worker = next++;
    if (worker->room() == 0) continue;
    Give(*worker, std::min(worker->room(), (ready_.size() + hungry - 1) / hungry));
    --hungry;
    served.splice(served.end(), workers_, worker);
  }
  const bool gave = !served.empty();
  workers_.splice(workers_.end(), served);
  // A worker with little room may have left some of its share.
  if (gave) Assign();
}

void WorkQueue::Give(Worker& worker, std::size_t count) {
  const Clock::time_point due = Clock::now() + worker.link.claim_timeout;
  std::vector<Assignment> assignments;
  assignments.reserve(count);
  while (assignments.size() < count) {
    const auto item = ready_.begin();
    Move(item, worker.claims);
    item->due = due;
    item->serial = ++next_serial_;
    item->alone = worker.link.batch == 1;
    assignments.push_back({observer_.id(), item->key, item->dirtiness, item->serial});
  }
  worker.link.assign(std::move(assignments));
  if (!worker.lapse.running()) {
    worker.lapse.Start(worker.link.claim_timeout, [this, &worker] { CheckClaims(worker); });
  }
}

void WorkQueue::CheckClaims(Worker& worker) {
  if (worker.claims.empty()) return;
  const Clock::duration left = worker.claims.front().due - Clock::now();
  if (left > Clock::duration::zero()) {
    return worker.lapse.Start(left, [this, &worker] { CheckClaims(worker); });
  }
  // A frozen worker would sit on every key given to it, so it gets none until it asks again.
  const std::string why =
      fmt::format("a claim was not completed within {} ms", worker.link.claim_timeout.count());
  Rest(worker.claims.begin(), why);
  worker.link.dismiss(absl::AbortedError("watchkv: " + why));
  Leave(worker.link.id);
}

v1::ListObserversResponse::Observer WorkQueue::Describe() const {
  v1::ListObserversResponse::Observer status;
  status.set_name(name());
  *status.mutable_selectors() = observer_.request().selectors();
  status.set_backlog(items_.size());
  if (!ages_.empty()) {
    status.set_oldest_age_ms(
        std::max<std::int64_t>(node::UnixMilliseconds() - ages_.begin()->first, 0));
  }
  status.set_workers(workers_.size());
  status.set_claimed(items_.size() - ready_.size() - resting_.size());
  status.set_failing(failing_.size());
  for (const auto& [key, failure] : failing_) {
    if (status.failing_keys_size() == kFailingKeysShown) break;
    auto& shown = *status.add_failing_keys() = failure;
    shown.set_key(key.data(), key.size());
  }
  return status;
}

}  // namespace watchkv::observe
