#include "observe/coordinator.h"

namespace watchkv::observe {

void Coordinator::Notify(std::vector<state::Notice> notices) {
  if (notices.empty()) return;
  loop_.Post([this, notices = std::move(notices)]() mutable {
    for (state::Notice& notice : notices) std::visit([this](auto& one) { On(one); }, notice);
    for (auto& [id, queue] : queues_) queue.Assign();
  });
}

void Coordinator::On(state::ObserverCreated& notice) {
  const std::uint64_t id = notice.observer.id();
  WorkQueue& queue = queues_.try_emplace(id, loop_, std::move(notice.observer)).first->second;
  by_name_[queue.name()] = &queue;
}

void Coordinator::On(const state::ObserverDeleted& notice) {
  by_name_.erase(queues_.at(notice.observer).name());
  queues_.erase(notice.observer);
}

void Coordinator::On(state::KeyMarked& notice) {
  queues_.at(notice.observer).Mark(std::move(notice.key), notice.dirtiness);
}

void Coordinator::On(const state::KeyCleaned& notice) {
  queues_.at(notice.observer).Clean(notice.key);
}

void Coordinator::Join(const std::string& name, WorkerLink link) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return link.dismiss(Refuse(Refusal::kNoObserver));
  found->second->Join(std::move(link));
}

void Coordinator::Leave(const std::string& name, std::uint64_t worker) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) found->second->Leave(worker);
}

void Coordinator::Retry(const v1::Claim& claim, const std::string& error) {
  const auto found = queues_.find(claim.observer_id());
  if (found != queues_.end()) found->second.Retry(claim, error);
}

v1::ListObserversResponse Coordinator::DescribeObservers() const {
  v1::ListObserversResponse response;
  for (const auto& [name, queue] : by_name_) *response.add_observers() = queue->Describe();
  return response;
}

}  // namespace watchkv::observe
