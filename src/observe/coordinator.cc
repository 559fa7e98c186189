#include "observe/coordinator.h"

namespace watchkv::observe {

namespace {

constexpr std::size_t kSlice = 4096;

// Those about clocks cannot wait.
bool IsForObservers(const state::Notice& notice) {
  return std::holds_alternative<state::KeyMarked>(notice) ||
         std::holds_alternative<state::KeyCleaned>(notice) ||
         std::holds_alternative<state::ObserverCreated>(notice) ||
         std::holds_alternative<state::ObserverDeleted>(notice);
}

}  // namespace

void Coordinator::Notify(std::vector<state::Notice> notices) {
  if (notices.empty()) return;
  loop_.Post([this, notices = std::move(notices)]() mutable {
    for (const state::Notice& notice : notices) {
      if (const auto* attached = std::get_if<state::SessionAttached>(&notice)) roll_.On(*attached);
      if (const auto* ended = std::get_if<state::SessionEnded>(&notice)) roll_.On(*ended);
    }
    if (term_ != 0) Take(std::move(notices));
  });
}

void Coordinator::Lead(replication::Term term, std::vector<state::Notice> state) {
  loop_.Post([this, term, state = std::move(state)]() mutable {
    term_ = term;
    sessions_.Lead(term);
    leases_.Lead(term);
    Take(std::move(state));
  });
}

void Coordinator::Resign() {
  loop_.Post([this] {
    term_ = 0;
    sessions_.Resign();
    leases_.Resign();
    for (auto& [id, queue] : queues_) queue.DismissAll(Refuse(Refusal::kLeaderChanged));
    by_name_.clear();
    queues_.clear();
    for (auto& waiting : std::exchange(backlog_, {})) {
      if (auto* task = std::get_if<Task>(&waiting)) (*task)();
    }
  });
}

void Coordinator::Take(std::vector<state::Notice> notices) {
  for (state::Notice& notice : notices) {
    IsForObservers(notice) ? void(backlog_.emplace_back(std::move(notice))) : Handle(notice);
  }
  RunSlice();
}

void Coordinator::InTurn(Task task) {
  if (backlog_.empty()) return task();
  backlog_.emplace_back(std::move(task));
}

void Coordinator::RunSlice() {
  if (backlog_.empty()) return;
  for (std::size_t done = 0; done < kSlice && !backlog_.empty(); ++done, backlog_.pop_front()) {
    auto* notice = std::get_if<state::Notice>(&backlog_.front());
    notice ? Handle(*notice) : std::get<Task>(backlog_.front())();
  }
  AssignAtEndOfTurn();
  if (!backlog_.empty()) next_slice_.Start({}, [this] { RunSlice(); });
}

void Coordinator::AssignAtEndOfTurn() {
  if (std::exchange(assigning_, true)) return;
  loop_.AtEndOfTurn([this] {
    assigning_ = false;
    for (auto& [id, queue] : queues_) queue.Assign();
  });
}

void Coordinator::Handle(state::Notice& notice) {
  std::visit([this](auto& one) { On(one); }, notice);
}

void Coordinator::On(state::ObserverCreated& notice) {
  const std::uint64_t id = notice.observer.id();
  WorkQueue& queue = queues_.try_emplace(id, loop_, std::move(notice.observer)).first->second;
  by_name_[queue.name()] = &queue;
}

void Coordinator::On(const state::ObserverDeleted& notice) {
  WorkQueue& queue = queues_.at(notice.observer);
  queue.DismissAll(Refuse(Refusal::kNoObserver));
  by_name_.erase(queue.name());
  queues_.erase(notice.observer);
}

void Coordinator::On(state::KeyMarked& notice) {
  queues_.at(notice.observer).Mark(std::move(notice.key), notice.dirtiness);
}

void Coordinator::On(const state::KeyCleaned& notice) {
  queues_.at(notice.observer).Clean(notice.key);
}

void Coordinator::Join(const std::string& name, WorkerLink link) {
  InTurn([this, name, link = std::move(link)]() mutable {
    if (term_ == 0) return link.dismiss(Refuse(Refusal::kLeaderChanged));
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return link.dismiss(Refuse(Refusal::kNoObserver));
    found->second->Join(std::move(link));
  });
}

void Coordinator::Leave(const std::string& name, std::uint64_t worker) {
  InTurn([this, name, worker] {
    if (const auto found = by_name_.find(name); found != by_name_.end())
      found->second->Leave(worker);
  });
}

void Coordinator::BeginCommit(v1::CompleteRequest request) {
  InTurn([this, request = std::move(request)] {
    for (const v1::Completion& completion : request.completions()) {
      const auto found = queues_.find(completion.claim().observer_id());
      if (found != queues_.end()) found->second.BeginCommit(completion.claim());
    }
    AssignAtEndOfTurn();
  });
}

void Coordinator::Retry(const v1::Claim& claim, const std::string& error) {
  InTurn([this, claim, error] {
    const auto found = queues_.find(claim.observer_id());
    if (found != queues_.end()) found->second.Retry(claim, error);
  });
}

void Coordinator::DescribeObservers(absl::AnyInvocable<void(v1::ListObserversResponse)> done) {
  InTurn([this, done = std::move(done)]() mutable {
    v1::ListObserversResponse response;
    for (const auto& [name, queue] : by_name_) *response.add_observers() = queue->Describe();
    done(std::move(response));
  });
}

}  // namespace watchkv::observe
