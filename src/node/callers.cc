#include "node/callers.h"

namespace watchkv::node {

void Callers::Add(Bundle bundle, state::Ticket first) {
  for (OnOutcome& callback : bundle.callbacks) {
    callers_.emplace(first++, Caller{std::move(callback), bundle.loop});
  }
}

void Callers::Answer(std::vector<state::Answer> answers) {
  // Each loop is woken once, so that it answers all its callers in one turn.
  absl::flat_hash_map<net::EventLoop*, Outcomes> by_loop;
  for (state::Answer& answer : answers) {
    auto caller = callers_.extract(answer.ticket);
    if (!caller) continue;
    Outcomes& outcomes = by_loop[caller.mapped().loop];
    if (outcomes.empty()) outcomes.reserve(answers.size());
    outcomes.emplace_back(std::move(caller.mapped().callback), std::move(answer.outcome));
  }
  for (auto& [loop, outcomes] : by_loop) Deliver(loop, std::move(outcomes));
}

void Callers::FailAll(const absl::Status& why) {
  std::vector<state::Answer> answers;
  answers.reserve(callers_.size());
  for (const auto& [ticket, caller] : callers_) answers.push_back({ticket, why});
  stats_.failed += answers.size();
  Answer(std::move(answers));
}

void Callers::Fail(Bundle bundle, const absl::Status& why) {
  Outcomes outcomes;
  for (OnOutcome& callback : bundle.callbacks) outcomes.emplace_back(std::move(callback), why);
  stats_.failed += outcomes.size();
  Deliver(bundle.loop, std::move(outcomes));
}

void Callers::Deliver(net::EventLoop* loop, Outcomes outcomes) {
  stats_.pending -= outcomes.size();
  auto run = [outcomes = std::move(outcomes)]() mutable {
    for (auto& [callback, outcome] : outcomes) callback(std::move(outcome));
  };
  loop ? loop->Post(std::move(run)) : run();
}

}  // namespace watchkv::node
