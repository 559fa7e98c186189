#include "node/proposer.h"

namespace watchkv::node {

void Proposer::ActForTerm(replication::Term term) {
  HandOver();
  only_in_term_ = term;
}

void Proposer::Propose(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
                       std::string_view trailer) {
  if (!node_.overloaded()) return Insist(kind, request, std::move(done), trailer);
  node_.CountRefusal();
  done(Refuse(Refusal::kTooManyRequests));
}

void Proposer::Insist(internal::Command::KindCase kind, std::string_view request, OnOutcome done,
                      std::string_view trailer) {
  // So that an entry, and a message between members, is never far larger than a request.
  constexpr std::size_t kBundleBytes = 4 << 20;
  if (gathered_.callbacks.empty()) loop_.AtEndOfTurn([this] { HandOver(); });
  state::AppendCommand(gathered_.commands, kind, request, trailer);
  gathered_.callbacks.push_back(std::move(done));
  if (gathered_.weight() >= kBundleBytes) HandOver();
}

void Proposer::HandOver() {
  if (gathered_.callbacks.empty()) return;
  gathered_.loop = &loop_;
  gathered_.only_in_term = only_in_term_;
  node_.Submit(std::exchange(gathered_, {}));
  if (node_.answer_is_imminent()) loop_.StayAwakeFor(Pace::kQuickCommit);
}

void Proposer::AwaitFresh(OnFresh done) {
  readers_.push_back(std::move(done));
  if (readers_.size() > 1) return;
  loop_.AtEndOfTurn([this] {
    node_.AwaitFresh(
        [&loop = loop_, readers = std::exchange(readers_, {})](absl::Status outcome) mutable {
          loop.Post([readers = std::move(readers), outcome = std::move(outcome)]() mutable {
            for (OnFresh& reader : readers) reader(outcome);
          });
        });
  });
}

}  // namespace watchkv::node
